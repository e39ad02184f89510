"""What a forecast may know: the problem asked, and the student's steps before it.

Every feature reads the timeline through `Past`, and so only from `start` up to `stop`.
"""

from collections.abc import Iterator

import numpy as np

from passcast.methods.auto.arrays import Flags, Floats, Ints, running_totals, sigmoid, signed_log
from passcast.methods.auto.catalogue import SERIES, Catalogue
from passcast.methods.auto.profiles import TASTE, TRIED, WHEN_EARLY, WHEN_LATE, Profiles
from passcast.methods.auto.timeline import (
    PASSED,
    SITTING_HOURS,
    SOLVED,
    TARGETS,
    Questions,
    Timeline,
)

ALL = 1 << 40
ABILITY_PRECISION = 2.5
Column = Floats | Flags | Ints


class Past:
    """The steps that each question may see, and sums over them."""

    def __init__(self, timeline: Timeline, questions: Questions) -> None:
        self.timeline, self.start, self.stop = timeline, questions.start, questions.stop
        if len(self.stop) and not np.ptp(self.start) and not np.ptp(self.stop):
            self.start, self.stop = self.start[:1], self.stop[:1]  # one past, which broadcasts
        self.length = self.stop - self.start
        self.any = self.length > 0

    def at(self, values: Column, steps: Ints) -> Floats:
        """The values at one step a question, or NaN where that step is not in its past."""
        found = np.full((len(steps), *values.shape[1:]), np.nan)
        visible = (self.start <= steps) & (steps < self.stop)
        found[visible] = values[steps[visible]]
        return found

    def last(self, values: Column) -> Floats:
        return self.at(values, self.stop - 1)

    def sums(self, values: Floats | Flags, *windows: int | Ints) -> list[Floats]:
        """For each window, the sum over that many of the latest steps."""
        totals = running_totals(values)
        latest = totals[self.stop]
        return [latest - totals[np.maximum(self.start, self.stop - size)] for size in windows]

    def latest(self, labels: Ints, wanted: Ints) -> Ints:
        """question, k: the latest step whose label is each wanted one; -1 if there is none."""
        size = len(labels) + 1
        keys = np.sort(np.append(labels * size + np.arange(len(labels)), -2 * SERIES * size))
        steps = keys[keys.searchsorted(wanted * size + self.stop[:, None]) - 1] - wanted * size
        return np.where(steps >= self.start[:, None], steps, -1)


class Features:
    def __init__(
        self,
        timeline: Timeline,
        signals: Floats,
        catalogue: Catalogue,
        profiles: Profiles,
    ) -> None:
        self.timeline, self.signals, self.catalogue = timeline, signals, catalogue
        self.met = profiles[timeline.problem]
        expected = self.met.expected.copy()
        expected[:, TARGETS] = chance = sigmoid(expected[:, TARGETS])
        # A step counts for less where little is known of its problem, and not at all as a revisit.
        trust = (1 - 0.5 * np.exp(-self.met.crowd[:, [TRIED]])) * ~timeline.revisit[:, None]
        surprise = signals - expected
        self.weight = trust * ~np.isnan(surprise)
        self.surprise = np.where(self.weight > 0, trust * surprise, 0)
        self.weight[:, TARGETS] *= chance * (1 - chance)

    def __call__(self, questions: Questions, asked: Profiles) -> Floats:
        """question, feature; NaN where unknown. The first two are the targets' Rasch log odds."""
        past = Past(self.timeline, questions)
        ability = self._ability(past, ALL)[0]
        columns = [
            asked.expected[:, TARGETS] + ability[:, TARGETS],
            *self._problem(questions, asked),
            ability,
            *self._form(past, questions),
            *self._level(past),
            *self._likeness(past, questions, asked, ability),
            *self._neighbours(past, questions),
        ]
        clock = 0 * past.last(self.timeline.ended)  # NaN without times
        columns += [(c.T + clock).T for c in (*self._tempo(past), *self._freshness(past, asked))]
        rows = [np.atleast_2d(column.T) for column in columns]
        rows = [np.broadcast_to(row, (len(row), len(questions.stop))) for row in rows]
        return np.vstack(rows, dtype=float).T

    def _ability(self, past: Past, *windows: int | Ints) -> list[Floats]:
        """Per signal, how far the student lies from what the problems led one to expect."""
        pairs = zip(
            past.sums(self.surprise, *windows), past.sums(self.weight, *windows), strict=True
        )
        return [surprise / (weight + ABILITY_PRECISION) for surprise, weight in pairs]

    def _problem(self, questions: Questions, asked: Profiles) -> Iterator[Column]:
        yield asked.expected
        yield asked.crowd
        yield asked.crowd[:, TRIED] == 0
        yield self.catalogue.traits[questions.problem, 0]

    def _form(self, past: Past, questions: Questions) -> Iterator[Column]:
        """How the latest steps went."""
        yield from self._ability(past, 1, 5, 40)
        yield from (ability[:, TARGETS] for ability in self._ability(past, 2, 12, 150))
        yield np.log1p(past.length)
        yield past.last(self.signals)
        yield past.last(self.met.expected[:, TARGETS])
        yield past.last(self.timeline.revisit)
        assignment = self.catalogue.assignment
        under_way = (
            past.last(assignment[self.timeline.problem]) == assignment[questions.problem]
        ) & (assignment[questions.problem] >= 0)
        yield under_way
        yield under_way[:, None] * self._ability(past, 2)[0][:, :4]

    def _level(self, past: Past) -> Iterator[Column]:
        """Which problems the student chooses, and which of them they pass."""
        stated = self.catalogue.traits[self.timeline.problem, :1]
        outcomes = self.signals[:, TARGETS]
        facts: list[Column] = [self.met.expected[:, PASSED], stated, stated * outcomes, outcomes]
        facts += [self.timeline.revisit, self.met.crowd[:, [TRIED, TASTE]]]
        windows = (5, 30, ALL)
        for size, total in zip(
            windows, past.sums(np.column_stack(facts).astype(float), *windows), strict=True
        ):
            yield total / np.where(past.any, past.length.clip(max=size), np.nan)[:, None]

    def _likeness(
        self, past: Past, questions: Questions, asked: Profiles, ability: Floats
    ) -> Iterator[Column]:
        """Ability on problems with the same concepts, and on those about as hard."""
        concepts = self.catalogue.concepts
        for earlier, this in (
            (concepts[self.timeline.problem], concepts[questions.problem]),
            (_bands(self.met.expected[:, PASSED]), _bands(asked.expected[:, PASSED])),
        ):
            share = this / this.sum(axis=1, keepdims=True).clip(1e-9)
            for target in TARGETS:
                (surprise,) = past.sums(earlier * self.surprise[:, [target]], ALL)
                (weight,) = past.sums(earlier * self.weight[:, [target]], ALL)
                yield np.vecdot(share, (surprise - weight * ability[:, [target]]) / (weight + 6))
            yield np.vecdot(share, np.log1p(weight.clip(0)))
            yield np.vecdot(share, past.last(earlier))

    def _neighbours(self, past: Past, questions: Questions) -> Iterator[Column]:
        """Earlier steps on this very problem, and on its neighbours."""
        own = past.latest(self.timeline.problem, questions.problem[:, None])[:, 0]
        yield own >= 0
        yield np.nan_to_num(past.at(self.signals[:, :4], own))
        yield np.nan_to_num(past.at(self.timeline.revisit, own))
        yield (own >= 0) * np.log(past.stop - own)
        idle = past.last(self.timeline.ended) - past.at(self.timeline.ended, own)
        yield np.nan_to_num(np.log1p(60 * idle))
        places, place = (self.catalogue.place[of.problem] for of in (self.timeline, questions))
        offsets = np.array([-4, -3, -2, -1, 1, 2, 3, 4])
        steps = past.latest(places, place[:, None] + offsets)
        facts = [np.ones(len(self.signals)), self.surprise[:, TARGETS], self.signals[:, SOLVED]]
        near = np.pad(np.column_stack(facts), ((0, 1), (0, 0)))[steps]  # question, offset, fact
        for side in (offsets < 0, offsets > 0):
            yield (1 / np.abs(offsets[side])) @ near[:, side]
        move = place - past.last(places)
        yield from (move == 1, move == -1, np.abs(move) < 6, move * (np.abs(move) < 6))

    def _tempo(self, past: Past) -> Iterator[Column]:
        """How busy the student has been, up to the end of their last step."""
        timeline = self.timeline
        index, now = np.arange(len(timeline)), past.last(timeline.ended)
        pause = timeline.began - np.roll(timeline.ended, 1)
        opens = (timeline.step == 0) | (pause > SITTING_HOURS)
        sitting = np.nan_to_num(past.last(index - np.maximum.accumulate(index * opens) + 1))
        # Whole seconds, on one axis for all students, so that one search serves them all.
        clock = timeline.student * ALL + np.nan_to_num(timeline.ended * 3600).astype(np.int64)
        recent = [
            np.nan_to_num(past.last(index + 1 - clock.searchsorted(clock - hours * 3600)))
            for hours in (1, 24, 24 * 14, 24 * 90)
        ]
        yield from (np.log1p(count) for count in (sitting, *recent))
        counts = (count.astype(np.int64) for count in (sitting, recent[-1]))
        yield from (ability[:, TARGETS] for ability in self._ability(past, *counts))
        yield np.log1p(60 * (now - past.at(timeline.began, past.stop - sitting.astype(np.int64))))
        yield np.log1p((now - past.at(timeline.began, past.start)) / 24)
        yield np.log1p(60 * past.last(np.where(timeline.step > 0, pause, np.nan)))

    def _freshness(self, past: Past, asked: Profiles) -> Iterator[Column]:
        """A problem met within hours of its release, as in a contest, goes differently."""
        timeline = self.timeline
        age = past.last(timeline.ended) - asked.released
        fresh = age < SITTING_HOURS - 0.5
        yield from (signed_log(age), age < 0, fresh, np.nan_to_num(age.clip(0) * fresh))
        yield np.abs(asked.released - past.last(self.met.released)) < SITTING_HOURS
        yield past.last(signed_log(timeline.ended - self.met.released))
        yield np.where(fresh[:, None], asked.crowd[:, WHEN_EARLY], asked.crowd[:, WHEN_LATE])
        early = (timeline.began - self.met.released < SITTING_HOURS)[:, None]
        yield past.last(early)
        evidence = np.column_stack([self.surprise[:, TARGETS], self.weight[:, TARGETS]])
        for sums in past.sums(np.hstack([evidence * early, evidence * ~early]), 30, ALL):
            when_early, when_late = (
                s[:, :2] / (s[:, 2:] + ABILITY_PRECISION) for s in np.hsplit(sums, 2)
            )
            yield from (when_early, when_late, np.where(fresh[:, None], when_early, when_late))
            yield sums[:, 2] / (sums[:, 2] + sums[:, 6] + 0.2)


def _bands(easiness: Floats) -> Floats:
    """Soft membership of six bands of difficulty."""
    nearness = np.exp(-((easiness.clip(-3, 3)[:, None] - np.linspace(-2.5, 2.5, 6)) ** 2))
    return np.asarray(nearness / nearness.sum(axis=1, keepdims=True))
