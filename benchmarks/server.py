"""The server on loopback: latency, mixed load, kills and Schemathesis.

    python benchmarks/server.py $DATA/codeforces [--part latency load kills schemathesis]

The model is fitted first. The client shares the machine with the server.
"""

import argparse
import http.client
import json
import re
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from random import Random
from urllib.parse import quote, urlencode

import numpy as np
import polars as pl

import passcast
from passcast.live import snapshot

OUTPUT = Path("benchmark-output/server")
MIX = {"forecast": 50, "submission": 40, "mastery": 5, "recommendations": 5}
LONG_HISTORY = 2_000


class Bench:
    def __init__(self, folder, model, store):
        self.folder, self.model, self.store = folder, model, store
        self.course = passcast.read_course(folder)
        self.students = self.course.students["student"].to_list()
        self.problems = self.course.problems["problem"].to_list()
        self.random = Random(0)

    @contextmanager
    def server(self):
        """A server that is killed, not stopped, when the block ends."""
        command = [sys.executable, "-m", "passcast", "serve", self.model, self.folder, "--hints"]
        command += ["--store", self.store, "--port", "0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                self.port = int(re.search(r"127\.0\.0\.1:(\d+)", process.stderr.readline())[1])
                relay = threading.Thread(target=sys.stderr.writelines, args=[process.stderr])
                relay.start()
                self.connections = threading.local()
                self.send("/health")
                yield process
                process.kill()
                relay.join()  # every worker has gone
            finally:
                process.kill()

    def send(self, path, body=None):
        if not hasattr(self.connections, "own"):
            self.connections.own = http.client.HTTPConnection("127.0.0.1", self.port)
        connection, headers = self.connections.own, {"Content-Type": "application/json"}
        connection.request(
            "POST" if body else "GET", path, body and json.dumps(body).encode(), headers
        )
        response = connection.getresponse()
        answer = response.read()
        if response.status != 200:
            raise http.client.HTTPException(f"{path}: {response.status} {answer}")
        return answer

    def request(self, kind, student=None):
        student = student or self.random.choice(self.students)
        if kind == "submission":
            return "/submissions", {
                "submission": uuid.uuid4().hex,
                "student": student,
                "problem": self.random.choice(self.problems),
                "verdict": self.random.choice(["pass", "wrong"]),
            }
        asked = self.random.sample(self.problems, min(20, len(self.problems)))
        query = urlencode({"problem": asked}, doseq=True) if kind == "forecast" else ""
        return f"/students/{quote(student)}/{kind}?{query}", None

    def timed(self, kind, student=None):
        request, started = self.request(kind, student), time.perf_counter()
        self.send(*request)
        return time.perf_counter() - started

    def traffic(self, rate, seconds, midway=None):
        """Send on schedule, whatever the server does; a delay counts from the due time."""

        def attempt(due, kind, path, body):
            try:
                self.send(path, body)
                error = None
            except (OSError, http.client.HTTPException) as fault:
                error = repr(fault)
            submission = body and body["submission"]
            return kind, time.perf_counter() - due, error, submission

        kinds = self.random.choices(list(MIX), list(MIX.values()), k=round(rate * seconds))
        started, sent = time.perf_counter(), []
        with ThreadPoolExecutor(32) as pool:
            for number, kind in enumerate(kinds):
                due = started + number / rate
                time.sleep(max(0, due - time.perf_counter()))
                sent.append(pool.submit(attempt, due, kind, *self.request(kind)))
                if midway and number == len(kinds) * 3 // 4:
                    midway()
        schema = {"kind": str, "seconds": float, "error": str, "submission": str}
        table = pl.DataFrame([job.result() for job in sent], schema, orient="row")
        return table, time.perf_counter() - started


def milliseconds(seconds):
    median, tail = np.percentile(np.array(seconds) * 1000, [50, 99]).tolist()
    return {"median_ms": round(median, 1), "p99_ms": round(tail, 1)}


def latency(bench, _):
    def after_a_post(student):
        bench.timed("submission", student)
        return bench.timed("forecast", student)

    with bench.server():
        for _ in range(LONG_HISTORY):
            bench.timed("submission", "long")
        cases = {
            "forecast": lambda: bench.timed("forecast"),
            "forecast after a post": lambda: after_a_post(bench.random.choice(bench.students)),
            "forecast, long history": lambda: bench.timed("forecast", "long"),
            "forecast after a post, long history": lambda: after_a_post("long"),
            "submission": lambda: bench.timed("submission"),
            "mastery": lambda: bench.timed("mastery"),
            "recommendations": lambda: bench.timed("recommendations"),
        }
        return {name: milliseconds([case() for _ in range(300)]) for name, case in cases.items()}


def load(bench, options):
    with bench.server():
        table, seconds = bench.traffic(options.rate, options.seconds)
    return {
        "requests": table.height,
        "per_second": round(table.height / seconds, 1),
        "errors": table["error"].count(),
        **{kind: milliseconds(table.filter(kind=kind)["seconds"]) for kind in MIX},
    }


def kills(bench, options):
    acknowledged, cut_off = set(), 0
    for _ in range(options.kills):
        with bench.server() as process:
            table, _ = bench.traffic(options.rate, bench.random.uniform(1, 3), process.kill)
        acknowledged.update(table.filter(pl.col("error").is_null())["submission"].drop_nulls())
        cut_off += table["error"].count()
    kept = snapshot(bench.course, bench.store).submissions["submission"].drop_nulls()
    return {
        "kills": options.kills,
        "acknowledged": len(acknowledged),
        "requests_cut_off": cut_off,
        "lost": len(acknowledged - set(kept)),
        "kept_twice": kept.len() - kept.n_unique(),
    }


def schemathesis(bench, _):
    with bench.server(), (OUTPUT / "schemathesis.txt").open("w", encoding="utf-8") as log:
        command = [Path(sys.executable).with_name("schemathesis"), "run"]
        command += [f"http://127.0.0.1:{bench.port}/openapi.json", "--seed=0", "--max-examples=50"]
        command += ["--checks=not_a_server_error,response_schema_conformance"]
        status = subprocess.run(command, stdout=log, cwd=OUTPUT).returncode
    cases = re.search(r"\d+ generated.*", Path(log.name).read_text(encoding="utf-8"))
    return {"status": status, "cases": cases and cases[0]}


def main():
    parts = {part.__name__: part for part in (latency, load, kills, schemathesis)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("course", type=Path)
    parser.add_argument("--part", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--model", type=Path, help="a fitted model, to save the fit")
    parser.add_argument("--rate", type=int, default=200)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--kills", type=int, default=20)
    options = parser.parse_args()
    OUTPUT.mkdir(parents=True, exist_ok=True)
    model = options.model or OUTPUT / "model"
    if not options.model:
        passcast.fit(passcast.read_course(options.course)).save(model)
    for name in options.part:
        with tempfile.TemporaryDirectory(dir=OUTPUT) as scratch:
            figures = parts[name](Bench(options.course, model, Path(scratch) / "store"), options)
        (OUTPUT / f"{name}.json").write_text(json.dumps(figures, indent=1), encoding="utf-8")
        print(name, *(f"  {key}: {value}" for key, value in figures.items()), sep="\n")


if __name__ == "__main__":
    main()
