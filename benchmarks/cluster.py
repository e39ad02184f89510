"""grade and evaluate on two Ray nodes of this machine, one of which dies, beside a local run.

python benchmarks/cluster.py $DATA/codeworkout
"""

import argparse
import json
import os
import sys
import tempfile
import threading
import time
from pathlib import Path

import psutil

import passcast
from passcast.grading import grade

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from two_nodes import two_nodes

OUTPUT = Path("benchmark-output/cluster.json")
JOBS = {
    "grade": lambda course, cluster: grade(course, cluster=cluster).course.results,
    "evaluate": lambda course, cluster: passcast.evaluate(course, cluster=cluster).drop(
        "fit_seconds", "forecast_seconds"
    ),
}


def timed(job, course, cluster=None):
    with tempfile.TemporaryDirectory() as os.environ["PASSCAST_CACHE"]:  # nothing is graded yet
        started = time.perf_counter()
        return job(course, cluster), round(time.perf_counter() - started, 1)


def kill_when_busy(cluster, finished):
    """Kill the second node once a job has been running on it for two seconds."""
    (node,) = cluster.worker_nodes
    raylet = psutil.Process(node.all_processes["raylet"][0].process.pid)
    busy_for = 0
    while busy_for < 20 and not finished.wait(0.1):
        titles = (child.as_dict(["cmdline"])["cmdline"] or [""] for child in raylet.children())
        busy_for += any(title[0].startswith("ray::_run") for title in titles)
    if not finished.is_set():
        cluster.remove_node(node, allow_graceful=False)


def differing(table, local):
    """Each column with cells that differ: how many, and one such pair."""
    masks = {name: table[name].ne_missing(local[name]) for name in local.columns}
    return {
        name: [mask.sum(), *(str(side[name].filter(mask)[0]) for side in (table, local))]
        for name, mask in masks.items()
        if mask.any()
    }


def compare(job, course):
    local, local_seconds = timed(job, course)
    with two_nodes() as cluster:
        whole, cluster_seconds = timed(job, course, cluster.address)
        finished = threading.Event()
        killer = threading.Thread(target=kill_when_busy, args=[cluster, finished])
        killer.start()
        try:
            wounded, wounded_seconds = timed(job, course, cluster.address)
        finally:
            finished.set()
            killer.join()
        killed = not cluster.worker_nodes
    return {
        "rows": local.height,
        "local_seconds": local_seconds,
        "cluster_seconds": cluster_seconds,
        "differences": differing(whole, local),
        "node_killed": killed,
        "seconds_with_kill": wounded_seconds,
        "differences_with_kill": differing(wounded, local),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("course", type=Path)
    parser.add_argument("--job", nargs="+", choices=JOBS, default=list(JOBS))
    options = parser.parse_args()
    course = passcast.read_course(options.course)
    figures = json.dumps({name: compare(JOBS[name], course) for name in options.job}, indent=1)
    OUTPUT.parent.mkdir(exist_ok=True)
    OUTPUT.write_text(figures, encoding="utf-8")
    print(figures)


if __name__ == "__main__":
    main()
