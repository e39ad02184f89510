"""The early warning beside the plain count, before every assignment but the first.

python benchmarks/early_warning.py COURSE... [--half design|check]

Each list is the one that `passcast report --assignment A` shows. The model's constants were chosen
on the `design` half of each course's students; `check` is the other half.
"""

import argparse
import math
import zlib
from pathlib import Path

import numpy as np
import polars as pl
from scipy.stats import rankdata

from passcast import early_warning, read_course
from passcast.warning.track_record import scored

BANDS = [0.05, 0.1, 0.2, 0.4, 0.6, 0.8]
RESAMPLES = 1000


def lists_of(folder, half):
    course = read_course(folder)
    if half:
        ids = course.students["student"]
        odd = half == "check"
        course = course.of_students(s for s in ids if zlib.crc32(s.encode()) % 2 == odd)
    for assignment in course.assignments[1:]:
        found = early_warning(course, assignment=assignment)
        if found.outcome:
            yield assignment, found


def summary(assignment, found):
    top_tenth = pl.int_range(pl.len()) < math.ceil(found.students.height / 10)
    tenth = scored(assignment, found.students.with_columns(named=top_tenth, solved=None))
    return found.outcome | {
        "gain": found.outcome["auc"] - found.outcome["count_auc"],
        "tenth": tenth["named"],
        "tenth_hits": tenth["hits"],
        "tenth_count_hits": tenth["count_hits"],
        "ranked_by": found.ranked_by,
    }


def auc(safety, fell):
    kept_up = (~fell).sum()
    return (rankdata(safety)[~fell].sum() - kept_up * (kept_up + 1) / 2) / (kept_up * fell.sum())


def resampled_gains(students):
    """The mean gain over all lists, on each resample of every course's students."""
    random, gains = np.random.default_rng(0), []
    for course in students.partition_by("course"):
        size = course["student"].n_unique()
        draws = random.integers(size, size=(RESAMPLES, size))
        for table in course.sort("student").partition_by("assignment"):
            place, count, fell = (table[c].to_numpy() for c in ("place", "count", "fell_behind"))
            gains.append([auc(place[d], fell[d]) - auc(count[d], fell[d]) for d in draws])
    return np.nanmean(gains, axis=0)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("courses", type=Path, nargs="+")
parser.add_argument("--half", choices=["design", "check"])
arguments = parser.parse_args()
rows, tables = [], []
for folder in arguments.courses:
    for assignment, found in lists_of(folder, arguments.half):
        rows.append({"course": folder.name} | summary(assignment, found))
        where = {"course": pl.lit(folder.name), "assignment": pl.lit(assignment)}
        tables.append(found.students.with_columns(**where))
    if found.exam:
        print(f"{folder.name}, before {assignment}: {found.exam.summary}")
record, students = pl.DataFrame(rows), pl.concat(tables)
totals = pl.mean("auc", "count_auc", "gain"), pl.sum("tenth", "tenth_hits", "tenth_count_hits")
calibration = (
    students.sort("behind")
    .group_by(band=pl.lit(pl.Series(BANDS)).search_sorted(pl.col("behind")), maintain_order=True)
    .agg(
        up_to=pl.max("behind"),
        students=pl.len(),
        forecast=pl.mean("behind"),
        fell_behind=pl.mean("fell_behind"),
    )
)
with pl.Config(tbl_rows=-1, tbl_cols=-1, tbl_width_chars=250, float_precision=3):
    print(record.select("course", "assignment", pl.exclude("course", "assignment")))
    print(record.group_by("course", maintain_order=True).agg(*totals))
    print(record.select(*totals))
    print(calibration)
low, high = np.quantile(resampled_gains(students), [0.025, 0.975])
print(f"95% interval of the mean gain, from resampling students: {low:.3f} to {high:.3f}")
