"""The GPPKT paper's Table 3 (the methods) and Table 4 (the ablation), on one split by student.

    python benchmarks/gppkt_tables.py $DATA/codeforces 3 --target first
    python benchmarks/gppkt_tables.py $DATA/codeforces 4

Every neural method tries six settings on the training students alone, and is then fitted with its
best. Finished fits are kept under benchmark-output/gppkt/, with each method's held-out forecasts.
"""

import argparse
import hashlib
import json
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cache
from multiprocessing import get_context
from pathlib import Path

import polars as pl

import passcast
from passcast.course import write_table
from passcast.evaluation import Protocol, held_out_forecasts, paired_difference, score

OUTPUT = Path("benchmark-output/gppkt")
PLAIN = ["item-mean", "irt", "auto"]
SIZES = [
    {"width": 16, "learning_rate": 0.004, "dropout": 0.1},
    {"width": 32, "learning_rate": 0.002, "dropout": 0.2},
    {"width": 64, "learning_rate": 0.001, "dropout": 0.2},
    {"width": 64, "learning_rate": 0.002, "dropout": 0.5},
]
MEMORY = [{"slots": 5}, {"slots": 50}]
TRANSFORMER = [{"heads": 1}, {"blocks": 2}]
GPPKT = [{"sequence_length": 4, "latents": 2, "graph_dimensions": 4}, {"sequence_length": 16}]
# Each method's two further trials, which change the second of the sizes.
OWN = {
    "dkt": [{"items": "concept"}, {"dropout": 0.5}],
    "dkt-plus": [{"reconstruction": 0.1}, {"waviness_l1": 0.3, "waviness_l2": 30}],
    "deep-irt": MEMORY,
    "dkvmn": MEMORY,
    "iekt": [{"policy_weight": 1}, {"dropout": 0.5}],
    "sakt": TRANSFORMER,
    "saint": TRANSFORMER,
    "akt": [{"items": "problem"}, {"blocks": 2}],
    "atkt": [{"perturbation": 2}, {"adversarial_weight": 1}],
    "gppkt": GPPKT,
    "gppkt-plus": GPPKT,
}
ABLATIONS = ["", "VAE", "KG", "ABI", "VAE ABI", "VAE KG", "KG ABI", "VAE KG ABI"]
SWITCHES = {"VAE": "vae", "KG": "graph", "ABI": "ability"}
SEEDS = 3


@dataclass(frozen=True)
class Fit:
    folder: Path
    method: str
    protocol: Protocol
    settings: dict = field(default_factory=dict)
    without_errors: bool = False


@cache
def read(folder, without_errors=False):
    course = passcast.read_course(folder)
    if without_errors:
        return course.where(~pl.col("verdict").is_in(["timeout", "error"]))
    return course


def forecasts(fit):
    course = read(fit.folder, fit.without_errors)
    kept = None if fit.method in PLAIN else OUTPUT / "fits"
    return held_out_forecasts(course, fit.method, fit.protocol, fit.settings, cache=kept)


def trials(fit):
    split = Protocol(fit.protocol.target, holdout=0.2)
    candidates = SIZES + [SIZES[1] | own for own in OWN[fit.method]]
    return [Fit(fit.folder, fit.method, split, settings) for settings in candidates]


def trial_path(trial):
    key = json.dumps([read(trial.folder).fingerprint, trial.protocol.target, trial.settings])
    return OUTPUT / "trials" / f"{trial.method}-{hashlib.sha256(key.encode()).hexdigest()[:16]}.csv"


def validation_auc(trial):
    """The training students are split again in the same way, so no held-out student is seen."""
    path = trial_path(trial)
    if not path.exists():
        (fold,) = trial.protocol.make_folds(read(trial.folder))
        table = held_out_forecasts(fold.train, trial.method, trial.protocol, trial.settings)
        row = {"method": trial.method, "course": trial.folder.name, "target": trial.protocol.target}
        row |= {"settings": json.dumps(trial.settings), "auc": score(table, 0)["problem_auc"]}
        write_table(pl.DataFrame(row | {"fit_s": table["fit_seconds"][0]}), path)
    return pl.read_csv(path)["auc"].item()


def tuned(fit, spread=map):
    aucs = list(spread(validation_auc, trials(fit)))
    return replace(fit, settings=trials(fit)[aucs.index(max(aucs))].settings)


def ablations(fit):
    """Each row of Table 4, from several seeds: its differences are as small as a seed's."""
    switched = [{key: part in row.split() for part, key in SWITCHES.items()} for row in ABLATIONS]
    return [
        replace(fit, settings=fit.settings | switches | {"seed": seed})
        for switches in switched
        for seed in range(SEEDS)
    ]


def figures(table, reference):
    scores, gain = score(table), paired_difference(table, reference)
    times = table.unique("fold").select("fit_seconds", "forecast_seconds").sum().row(0)
    return {
        "AUC": "{auc:.4f} [{auc_low:.3f}, {auc_high:.3f}]".format(**scores),
        "difference": "{:+.4f} [{:+.4f}, {:+.4f}]".format(*gain),
        "within item": "{within_item_auc:.4f}".format(**scores),
        "accuracy": "{accuracy:.4f} [{accuracy_low:.3f}, {accuracy_high:.3f}]".format(**scores),
        "log loss": "{log_loss:.4f}".format(**scores),
        "fit, forecast (s)": "{:.0f}, {:.1f}".format(*times),
    }


def table_3(base, name, spread):
    """The difference is in AUC, from GPPKT's."""
    fits = [replace(base, method=method) for method in PLAIN]
    fits += [tuned(replace(base, method=method), spread) for method in OWN]
    tables = dict(zip([*PLAIN, *OWN], spread(forecasts, fits), strict=True))
    for fit in fits:
        table = tables[fit.method]
        write_table(table, OUTPUT / "forecasts" / f"{name}-{fit.method}.parquet")
        settings = json.dumps(fit.settings)
        yield {"method": fit.method, **figures(table, tables["gppkt"]), "settings": settings}


def table_4(base, name, spread):
    """The difference is in AUC, from the first row's. All but the last column are of seed 0."""
    tables = list(spread(forecasts, ablations(tuned(base, spread))))
    for index, row in enumerate(ABLATIONS):
        seeds = tables[index * SEEDS : (index + 1) * SEEDS]
        aucs = ", ".join(f"{score(table, 0)['auc']:.4f}" for table in seeds)
        parts = " + ".join(["LSTM", *row.split()])
        yield {"method": parts, **figures(seeds[0], tables[0]), "AUC by seed": aucs}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("course", type=Path)
    parser.add_argument("table", choices=["3", "4"])
    parser.add_argument("--target", default="solved", choices=["first", "solved"])
    parser.add_argument("--split", default="student", choices=["student", "time"])
    parser.add_argument("--horizon", default="step", choices=["step", "assignment"])
    parser.add_argument("--five-folds", action="store_true", help="instead of one 80/20 split")
    parser.add_argument(
        "--without-errors",
        action="store_true",
        help="drop time-limit and runtime errors, as the paper does",
    )
    parser.add_argument("--jobs", type=int, default=1, help="fits at a time")
    given = parser.parse_args()
    holdout = None if given.five_folds else 0.2
    protocol = Protocol(given.target, given.split, given.horizon, holdout=holdout)
    base = Fit(given.course, "gppkt", protocol, without_errors=given.without_errors)
    name = "-".join([given.course.name, given.target, given.split, given.horizon])
    name += "-without-errors" * given.without_errors
    with ProcessPoolExecutor(given.jobs, get_context("spawn")) as pool:
        table = pl.DataFrame((table_3 if given.table == "3" else table_4)(base, name, pool.map))
    rows = [table.columns, ["---"] * table.width, *table.rows()]
    text = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    (OUTPUT / f"table-{given.table}-{name}.md").write_text(text, encoding="utf-8")
    print(text)


if __name__ == "__main__":
    main()
