"""Concepts derived from passing programs, against those that the course's authors gave.

python benchmarks/derived_concepts.py COURSE
"""

import argparse
from dataclasses import replace
from pathlib import Path

import polars as pl

from passcast import read_course
from passcast.concepts import derive_concepts, problem_concepts

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("course", type=Path)
course = read_course(parser.parse_args().course)
bare = replace(course, problems=course.problems.with_columns(concepts=pl.lit(None, pl.String)))
given = set(problem_concepts(course).rows())
vocabulary = {concept for _, concept in given}
derived = {row for row in problem_concepts(derive_concepts(bare)).rows() if row[1] in vocabulary}
print(f"{len(given)} given, {len(derived)} derived among the same {len(vocabulary)} concepts")
print(f"precision {len(given & derived) / len(derived):.2f}")
print(f"recall {len(given & derived) / len(given):.2f}")
print("missed:", sorted(given - derived), "\nadded:", sorted(derived - given))
