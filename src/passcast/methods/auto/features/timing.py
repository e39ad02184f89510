"""Features that need times.

A forecast may not use the time of its own step, so "now" is the end of the student's last one.
"""

import numpy as np

from passcast.methods.auto.arrays import Flags, Floats, Ints, signed_log
from passcast.methods.auto.features.history import ALL, History, NamedFeatures, each_target
from passcast.methods.auto.signals import PASSED, SITTING_HOURS, TARGETS

RECENT_HOURS = {"hour": 1, "day": 24, "fortnight": 24 * 14, "quarter": 24 * 90}
FRESH_HOURS = SITTING_HOURS - 0.5
"""A problem this young now will still be early when the student submits, about half an hour on."""
EARLY_WINDOWS = {"last_30": 30, "all": ALL}
STUDENT_SPACING = 1 << 40
"""More seconds than any time since 1970."""
PRIOR_LATE_INFORMATION = 0.2
"""About one step's worth, which makes the share of early steps 0 for an empty history."""


def tempo(history: History) -> NamedFeatures:
    """How busy the student has been."""
    return _unknown_without_times(history, _tempo(history))


def freshness(history: History) -> NamedFeatures:
    """A problem that is met within hours of its release, as in a contest, goes differently."""
    return _unknown_without_times(history, _freshness(history))


def _unknown_without_times(history: History, features: NamedFeatures) -> NamedFeatures:
    """The features, but NaN where there is no "now": without times, or without any history."""
    has_time = ~np.isnan(history.last(history.steps.timeline.ended))
    if has_time.all():
        return features
    return ((name, np.where(has_time, values, np.nan)) for name, values in features)


def _tempo(history: History) -> NamedFeatures:
    timeline = history.steps.timeline
    index = np.arange(len(timeline))

    def steps_since(first: Ints) -> Ints:
        """How many steps lie from `first`, given for each step, to the end of the history."""
        return np.nan_to_num(history.last(index - first + 1)).astype(np.int64)

    pause = timeline.began - np.roll(timeline.ended, 1)
    opens_sitting = (timeline.step == 0) | (pause > SITTING_HOURS)
    counts = {"sitting": steps_since(np.maximum.accumulate(index * opens_sitting))}
    # Whole seconds, with the students far apart on one axis, so that one search serves them all.
    seconds = np.nan_to_num(timeline.ended * 3600).astype(np.int64)
    clock = timeline.student * STUDENT_SPACING + seconds
    for period, hours in RECENT_HOURS.items():
        counts[period] = steps_since(clock.searchsorted(clock - hours * 3600))
    for period, count in counts.items():
        yield f"log_steps_in_{period}", np.log1p(count)
    in_sitting, in_quarter = history.abilities(counts["sitting"], counts["quarter"])
    yield from each_target("ability_in_sitting", in_sitting)
    yield from each_target("ability_in_quarter", in_quarter)

    now = history.last(timeline.ended)
    sitting_began = history.at(timeline.began, history.stop - counts["sitting"])
    yield "log_minutes_in_sitting", np.log1p(60 * (now - sitting_began))
    yield "log_days_since_first", np.log1p((now - history.at(timeline.began, history.start)) / 24)
    last_pause = history.last(np.where(timeline.step > 0, pause, np.nan))
    yield "log_minutes_of_last_pause", np.log1p(60 * last_pause)


def _freshness(history: History) -> NamedFeatures:
    steps, timeline, asked = history.steps, history.steps.timeline, history.asked
    age = history.last(timeline.ended) - asked.released
    is_fresh = age < FRESH_HOURS
    yield "log_age", signed_log(age)
    yield "is_unreleased", age < 0
    yield "is_fresh", is_fresh
    yield "age_if_fresh", np.nan_to_num(age.clip(0) * is_fresh)
    released_apart = np.abs(asked.released - history.last(steps.profiles.released))
    yield "released_with_last", released_apart < SITTING_HOURS
    yield "log_age_of_last", history.last(signed_log(timeline.ended - steps.profiles.released))
    residual = np.where(is_fresh[:, None], asked.early_residual, asked.late_residual)
    yield from each_target("takers_residual_at_this_age", residual)

    was_early = timeline.began - steps.profiles.released < SITTING_HOURS
    yield "last_was_early", history.last(was_early)
    early, late = _target_sums(history, was_early), _target_sums(history, ~was_early)
    for window in EARLY_WINDOWS:
        early_residual, early_information = early[window]
        late_residual, late_information = late[window]
        when_early = early_residual / (early_information + steps.ability_precision)
        when_late = late_residual / (late_information + steps.ability_precision)
        at_this_age = np.where(is_fresh[:, None], when_early, when_late)
        yield from each_target(f"ability_when_early_{window}", when_early)
        yield from each_target(f"ability_when_late_{window}", when_late)
        yield from each_target(f"ability_at_this_age_{window}", at_this_age)
        information = early_information + late_information + PRIOR_LATE_INFORMATION
        yield f"share_early_{window}", (early_information / information)[:, PASSED]


def _target_sums(history: History, among: Flags) -> dict[str, tuple[Floats, Floats]]:
    """For each of `EARLY_WINDOWS`, the targets' residual and information on the chosen steps."""
    steps, sizes = history.steps, EARLY_WINDOWS.values()
    residuals = history.sums(steps.residual[:, TARGETS] * among[:, None], *sizes)
    informations = history.sums(steps.information[:, TARGETS] * among[:, None], *sizes)
    return dict(zip(EARLY_WINDOWS, zip(residuals, informations, strict=True), strict=True))
