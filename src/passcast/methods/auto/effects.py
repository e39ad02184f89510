"""Splitting one signal into what is due to the problem and what is due to the student."""

from typing import NamedTuple

import numpy as np

from passcast.methods.auto.arrays import Floats, Ints, logit, sigmoid
from passcast.methods.auto.catalogue import Catalogue

# Priors, as precisions: of an effect in log odds, and of one in units of the signal's noise.
TARGET_PRECISION, SIGNAL_PRECISION = 2.0, 4.0


class Effects(NamedTuple):
    problems: Floats
    """The signal that each problem draws from an average student."""
    forgotten: Floats
    """The same, from the catalogue and the other problems alone."""
    prior: Floats
    """Maps `Catalogue.design` to that signal."""
    students: Floats


def fit_effects(
    values: Floats, student: Ints, problem: Ints, catalogue: Catalogue, logistic: bool
) -> Effects:
    """Fit signal ~ problem's effect + student's effect by alternating Newton steps, with the
    former drawn around a ridge regression on the catalogue. If logistic, this is a Rasch model.
    """
    design, known = catalogue.design, ~np.isnan(values)
    of_problems: Floats = np.zeros(len(design))
    of_students: Floats = np.zeros(student.max(initial=0) + 1)
    if not known.all():
        values, student, problem = values[known], student[known], problem[known]
    if logistic:
        base = float(logit(np.array((values.sum(dtype=float) + 1) / (len(values) + 2))))
    else:
        base = float(values.mean(dtype=float)) if len(values) else np.nan
    precision = TARGET_PRECISION if logistic else SIGNAL_PRECISION

    def evidence(groups: Ints, effects: Floats) -> tuple[Floats, Floats]:
        """Per group: the information on its effect, and that times the effect's Newton estimate."""
        fitted: Floats = base + of_problems[problem] + of_students[student]
        slope = None
        if logistic:
            fitted = sigmoid(fitted)
            slope = (fitted * (1 - fitted)).clip(0.02)
        information = np.bincount(groups, slope, len(effects)).astype(float)
        surprise = np.bincount(groups, values - fitted, len(effects))
        return information, surprise + information * effects

    for _ in range(5 if logistic else 2):
        information, pull = evidence(problem, of_problems)
        doubt = precision / (information + precision)
        curvature = (design.T * information * doubt) @ design + np.diag(catalogue.precisions)
        prior = np.linalg.solve(curvature, design.T @ (pull * doubt))
        of_problems = (pull + precision * (design @ prior)) / (information + precision)
        own_information, own_pull = evidence(student, of_students)
        of_students = own_pull / (own_information + precision)
    # Ridge regression's closed form for leaving one out.
    reach = np.vecdot(design @ np.linalg.inv(curvature), design) * doubt
    forgotten = (design @ prior - reach * pull) / (1 - reach * information)
    prior[0] += base
    return Effects(base + of_problems, base + forgotten, prior, of_students)
