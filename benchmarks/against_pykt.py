"""The nine baselines beside pykt-toolkit 0.0.38, with the same rows, items and layer sizes.

    pip install pandas scikit-learn && pip install --no-deps pykt-toolkit==0.0.38
    python benchmarks/against_pykt.py $DATA/codeforces [--students 200] [--epochs 2]

Each side trains for the same number of epochs, validates after each on the same students, and is
scored at its best one. pyKT runs its own models, losses and evaluation, in batches of 64 as in
its examples. Its preparation of the data is not timed; passcast's is. Imports are timed on neither
side. Each fit has a process of its own, so that its peak memory is its own.
"""

import argparse
import contextlib
import copy
import io
import resource
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl
import torch
from tables import write_into_pages

import passcast
from passcast.course import write_table
from passcast.evaluation import Protocol, score
from passcast.methods import method_class
from passcast.methods.training.hardware import choose_device
from passcast.methods.training.loop import TrainingConfig, validation_students

WINDOW, BATCH, TARGET = 200, 64, "solved"
SMOOTHING = {"lambda_r": 0.01, "lambda_w1": 0.003, "lambda_w2": 3.0}
MEMORY = {"width": 64, "slots": 50}, {"dim_s": 64, "size_m": 50}
TRANSFORMER = {"seq_len": WINDOW, "emb_size": 64, "num_attn_heads": 8}
# our name: (pyKT's name, our settings, pyKT's)
PAIRS = {
    "dkt": ("dkt", {"width": 200}, {"emb_size": 200}),
    "dkt-plus": ("dkt+", {"width": 200}, {"emb_size": 200, **SMOOTHING}),
    "dkvmn": ("dkvmn", *MEMORY),
    "deep-irt": ("deep_irt", *MEMORY),
    "akt": ("akt", {"width": 64, "heads": 8}, {"d_model": 64, "n_blocks": 1, "num_attn_heads": 8}),
    "atkt": ("atktfix", {"width": 64}, {"skill_dim": 64, "answer_dim": 64, "hidden_dim": 64}),
    "iekt": ("iekt", {"width": 64}, {"emb_size": 64}),
    "sakt": ("sakt", {"width": 64, "heads": 8}, {**TRANSFORMER, "num_en": 1}),
    "saint": ("saint", {"width": 64, "heads": 8}, {**TRANSFORMER, "n_blocks": 1}),
}
WITH_CONCEPTS = {"akt", "iekt", "saint"}


def make_fold(folder, students):
    """pyKT takes one concept a row, and cannot forecast the first step of each 200."""
    course = passcast.read_course(folder)
    if students:
        course = course.of_students(course.students["student"].sort().sample(students, seed=0))
    problems = course.problems.join(course.steps, on="problem", how="semi", maintain_order="left")
    first_concept = pl.col("concepts").str.split(";").list.first().fill_null("none")
    course = replace(course, problems=problems.with_columns(first_concept))
    (fold,) = Protocol(TARGET, holdout=0.2).make_folds(course)
    return replace(fold, rows=fold.rows.filter(pl.col("step") % WINDOW > 0))


def run_passcast(name, fold, epochs, precision, clock):
    method_class(name)
    settings = PAIRS[name][1] | {"epochs": epochs, "patience": epochs}
    if precision:
        settings["precision"] = precision
    started = clock()
    model = passcast.fit(fold.train, name, TARGET, settings=settings | {"dropout": 0.2})
    fitted = clock()
    forecasts = model.forecast(fold.history, fold.rows)
    return fitted - started, clock() - fitted, score(forecasts, resamples=0)["auc"]


def pykt_windows(course, name):
    """The course as the tensors that pyKT's own loader yields."""
    ids = course.problems.select(
        "problem", q=pl.int_range(1, pl.len() + 1), c=pl.col("concepts").rank("dense")
    )
    steps = course.steps.join(ids, on="problem", maintain_order="left").with_columns(
        r="solved", t=0, c="c" if name in WITH_CONCEPTS else "q", real=True
    )
    pieces = steps.group_by("student", pl.col("step") // WINDOW, maintain_order=True)
    pieces = pieces.agg("q", "c", "r", "t", "real").filter(pl.col("q").list.len() > 1)
    padded = {
        key: torch.tensor([row + [0] * (WINDOW - len(row)) for row in pieces[key].to_list()])
        for key in ("q", "c", "r", "t", "real")
    }
    mask = padded.pop("real")[:, 1:].bool()
    padded["r"] = padded["r"].float()
    if name == "iekt":
        padded["c"] = padded["c"][..., None]
    data = {f"{key}seqs": values[:, :-1] for key, values in padded.items()}
    data |= {f"shft_{key}seqs": values[:, 1:] for key, values in padded.items()}
    data |= {"masks": mask, "smasks": mask}
    return {key: values.to(choose_device()) for key, values in data.items()}


def pykt_batches(data):
    for rows in torch.randperm(len(data["masks"])).split(BATCH):
        yield {key: values[rows] for key, values in data.items()}


def run_pykt(name, fold, epochs, precision, clock):
    from pykt.models import evaluate, init_model
    from pykt.models.train_model import model_forward

    torch.manual_seed(0)
    course, (their_name, _, settings) = fold.train, PAIRS[name]
    validates = pl.col("student").is_in(
        validation_students(course.steps["student"], TrainingConfig())
    )
    learnt, checked, tested = (
        pykt_windows(part, name)
        for part in (course.where(~validates), course.where(validates), fold.history)
    )
    problems, concepts = course.problems.height + 1, course.problems["concepts"].n_unique() + 1
    sizes = {"num_q": problems, "num_c": concepts if name in WITH_CONCEPTS else problems}
    sizes |= {"max_concepts": 1, "emb_path": ""}
    started = clock()
    model = init_model(their_name, settings | {"dropout": 0.2}, sizes, "qid")
    network = model.model if name == "iekt" else model
    optimizer = torch.optim.Adam(model.parameters(), 1e-3)
    best_auc = -np.inf
    for _ in range(epochs):
        network.train()
        for batch in pykt_batches(learnt):
            loss = model_forward(model, batch)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        auc, _ = evaluate(model, pykt_batches(checked), their_name)
        if auc > best_auc:
            best_auc, best = auc, copy.deepcopy(model.state_dict())
    model.load_state_dict(best)
    fitted = clock()
    auc, _ = evaluate(model, pykt_batches(tested), their_name)
    return fitted - started, clock() - fitted, auc


SIDES = {
    "pykt": (run_pykt, "float32"),
    "passcast": (run_passcast, None),  # each method's default
    "passcast-float32": (run_passcast, "float32"),
}


def measure(name, side, arguments):
    run, precision = SIDES[side]
    fold = make_fold(arguments.course, arguments.students)
    clock = time.process_time if arguments.cpu_time else time.perf_counter
    if arguments.cpu_time:
        torch.set_num_threads(1)
    torch.optim.Adam([torch.zeros(1)])  # the first optimizer imports much of PyTorch
    with contextlib.redirect_stdout(io.StringIO()):
        training, scoring, auc = run(name, fold, arguments.epochs, precision, clock)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    row = {"training_s": training, "scoring_s": scoring, "auc": auc, "peak_gb": peak}
    print(name, side, {key: round(value, 4) for key, value in row.items()}, flush=True)
    return {"method": name, "side": side, **row}


def markdown(table, cpu_time):
    """One row for each method. A pair is pyKT's figure and then passcast's."""
    pairs = {"training_s": ".2f", "scoring_s": ".2f", "peak_gb": ".1f", "auc": ".3f"}
    headings = [
        "Method",
        "Training (s)",
        "Speed-up",
        "In float32",
        "Scoring (s)",
        "Peak (GB)",
        "AUC",
    ]
    lines = [headings, ["---"] * len(headings)]
    for (method,), rows in table.group_by("method", maintain_order=True):
        theirs, ours, plain = (
            rows.row(by_predicate=pl.col("side") == side, named=True) for side in SIDES
        )
        training, *others = (
            f"{theirs[name]:{style}}, {ours[name]:{style}}" for name, style in pairs.items()
        )
        speedups = (f"{side['speedup']:.1f}x" for side in (ours, plain))
        lines.append([f"`{method}`", training, *speedups, *others])
    ours, plain = (
        statistics.geometric_mean(table.filter(side=side)["speedup"]) for side in list(SIDES)[1:]
    )
    text = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    times = (
        "CPU time on one thread (`--cpu-time`)"
        if cpu_time
        else f"wall-clock time with {torch.get_num_threads()} threads"
    )
    return (
        f"{text}\nIn the geometric mean, training is {ours:.1f}x as fast, and {plain:.1f}x in "
        f"float32.\nThe seconds are {times}.\n"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("course", type=Path)
    parser.add_argument("--students", type=int, help="a seeded subset of this size")
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--method", nargs="+", choices=PAIRS, default=list(PAIRS))
    parser.add_argument("--side", nargs="+", choices=SIDES, default=list(SIDES))
    parser.add_argument("--page", action="store_true", help="write the table into the results page")
    parser.add_argument("--cpu-time", action="store_true", help="on one thread, for a busy machine")
    parser.add_argument("--jobs", type=int, default=1, help="more than one spoils the times")
    arguments = parser.parse_args()
    if arguments.page and set(arguments.side) != set(SIDES):
        parser.error("--page needs every side")
    context = get_context("forkserver")
    context.set_forkserver_preload(["torch", "torch._dynamo"])
    with ProcessPoolExecutor(arguments.jobs, context, max_tasks_per_child=1) as pool:
        runs = [
            pool.submit(measure, name, side, arguments)
            for name in arguments.method
            for side in arguments.side
        ]
        table = pl.DataFrame([run.result() for run in runs])
    theirs = pl.col("training_s").filter(pl.col("side") == "pykt").first().over("method")
    table = table.with_columns(speedup=theirs / pl.col("training_s"))
    write_table(table, Path("benchmark-output/against-pykt.csv"))
    with pl.Config(tbl_rows=-1, float_precision=3):
        print(table)
    for (side,), rows in table.drop_nulls().group_by("side", maintain_order=True):
        print(f"{side}: {statistics.geometric_mean(rows['speedup']):.2f}x in the geometric mean")
    if arguments.page:
        write_into_pages("against-pykt", markdown(table, arguments.cpu_time))


if __name__ == "__main__":
    main()
