"""Splitting one signal into what is due to the problem and what is due to the student."""

from typing import NamedTuple

import numpy as np

from passcast.logistic import logit, sigmoid
from passcast.methods.auto.arrays import Floats, Ints
from passcast.methods.auto.traits import ProblemTraits

LOGISTIC_ROUNDS, LINEAR_ROUNDS = 5, 2
LEAST_INFORMATION = 0.02
"""A floor on p (1 - p), which keeps Newton steps short where an outcome is nearly certain."""


class Effects(NamedTuple):
    problems: Floats
    """base + b_p: the signal that an average student gives on each problem."""
    leave_one_out: Floats
    """base + x_p w, with w fitted to the other problems: the same, had nobody tried it."""
    trait_weights: Floats
    """w, with the base added to its intercept."""
    students: Floats
    """a_s."""
    information: Floats
    """I, for each problem."""
    misses: Floats
    """base + z, less `leave_one_out`: how wrong the regression was about each tried problem."""


def fit_effects(
    values: Floats,
    student: Ints,
    problem: Ints,
    traits: ProblemTraits,
    precision: float,
    logistic: bool,
) -> Effects:
    """Fit E[value] = link(base + b_p + a_s), for problem p and student s.

        a_s ~ N(0, 1 / precision)
        b_p ~ N(x_p w, 1 / precision), where x_p is the problem's row of `traits.design`
        w   ~ N(m, 1 / precisions), with both from `traits.priors`

    With the logistic link this is a Rasch model. The other link is the identity, for which m is 0.
    The base is the overall mean. Newton steps alternate between the problems and the students. If
    a problem's rows hold the information I and alone would give it the estimate z, then

        b_p = (I z + precision x_p w) / (I + precision),

    so a problem that nobody has tried gets the regression's answer. NaN values are left out.
    """
    design, known = traits.design, ~np.isnan(values)
    prior_means, precisions = traits.priors
    of_problems: Floats = np.zeros(len(design))
    of_students: Floats = np.zeros(student.max(initial=0) + 1)
    if not known.all():
        values, student, problem = values[known], student[known], problem[known]
    if logistic:
        base = float(logit((values.sum(dtype=float) + 1) / (len(values) + 2)))
    else:
        base = float(values.mean(dtype=float)) if len(values) else np.nan

    def newton_terms(groups: Ints, effects: Floats) -> tuple[Floats, Floats]:
        """I and I z for each problem, or for each student."""
        fitted: Floats = base + of_problems[problem] + of_students[student]
        variance = None
        if logistic:
            fitted = sigmoid(fitted)
            variance = (fitted * (1 - fitted)).clip(LEAST_INFORMATION)
        information = np.bincount(groups, variance, len(effects)).astype(float)
        residual = np.bincount(groups, values - fitted, len(effects))
        return information, residual + information * effects

    for _ in range(LOGISTIC_ROUNDS if logistic else LINEAR_ROUNDS):
        information, weighted_estimate = newton_terms(problem, of_problems)
        shrinkage = precision / (information + precision)
        # w is a ridge regression of z on x, in which a problem weighs I * shrinkage.
        hessian = (design.T * information * shrinkage) @ design + np.diag(precisions)
        from_data = design.T @ (weighted_estimate * shrinkage)
        weights = np.linalg.solve(hessian, from_data + logistic * precisions * prior_means)
        from_traits = design @ weights
        of_problems = (weighted_estimate + precision * from_traits) / (information + precision)
        student_information, student_estimate = newton_terms(student, of_students)
        of_students = student_estimate / (student_information + precision)

    # A ridge regression's leave-one-out fit is (fit - h z) / (1 - h), with h the leverage.
    leverage_per_information = np.vecdot(design @ np.linalg.inv(hessian), design) * shrinkage
    leverage = leverage_per_information * information
    leave_one_out = (from_traits - leverage_per_information * weighted_estimate) / (1 - leverage)
    weights[0] += base
    misses = weighted_estimate / information.clip(LEAST_INFORMATION) - leave_one_out
    return Effects(
        base + of_problems, base + leave_one_out, weights, of_students, information, misses
    )
