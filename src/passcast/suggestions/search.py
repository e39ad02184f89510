"""The search for one problem's tests.

Running every program on every input would take too long, so the search narrows in rounds:

screen    Many inputs are tried on a few accepted programs and on the simulated attempts.
survey    The most telling of them are tried on all programs. From then on, one program stands for
          all that fail the same inputs.
refine    The best inputs are varied, in the hope that one catches more, and then made smaller.
confirm   The chosen few are run on all programs, which gives the figures that are reported.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, compress, count, zip_longest
from random import Random

import numpy as np

from passcast.simulation import ClassMistakes
from passcast.suggestions.catches import AGREEMENT, Admission, Catches
from passcast.suggestions.domain import EMPTY, LARGER, ZERO
from passcast.suggestions.effort import Effort
from passcast.suggestions.findings import CaughtProgram, Crash, Dispute, Findings, Suggestion
from passcast.suggestions.panel import Panel, Panelist, Replies
from passcast.suggestions.pool import InputPool
from passcast.suggestions.problem import FEWEST_VOTERS, ProblemBrief
from passcast.suggestions.set_cover import best_cover
from passcast.suggestions.variation import constants_in

MOST_DISSENT = 0.7
"""The share of the screen's voters that may differ on an input that goes on. A few voters can be
unlucky, so an input is given up only if nearly all differ."""
CHECKS = 2
"""How many present tests an accepted program must pass again, here, in order to take part."""
SUSPECTED_DISPUTES = 3
"""How many inputs on which the screen's voters outvote the solution are put to all programs."""
INPUTS_FOR_AN_ANSWER = 20
"""With so many inputs for each different answer, as with true and false, every answer is tried."""


class InputSearch:
    def __init__(
        self,
        problem: ProblemBrief,
        mistakes: ClassMistakes | None,
        effort: Effort,
        most: int,
        seed: int,
    ) -> None:
        """`mistakes` are the class's, for the simulated attempts. `most` tests are wanted."""
        self._problem, self._mistakes = problem, mistakes
        self._effort, self._most = effort, most
        self._panel = Panel(problem.testers)
        random = Random(seed)
        size = min(effort.programs, len(problem.accepted))
        self._accepted = random.sample(sorted(problem.accepted), size)
        self._simulated: list[Panelist] = []
        self._voters = self._accepted[: effort.voters]
        sources = [(it.code, it.language) for it in (problem.solution, *self._voters) if it]
        self._pool = InputPool(problem, constants_in(problem.statement, sources), random)
        self._admission = Admission.of(problem, self._pool)

    def run(self) -> Findings:
        solution, voters = self._problem.solution, self._voters
        self._pool.settle_order(
            lambda texts: self._panel.replies(voters[:FEWEST_VOTERS], texts, solution).expected
        )
        inputs = self._pool.first(self._effort.screened_inputs)
        if not inputs:
            return self._findings([], None, None, [])
        screened = self._panel.replies(voters, inputs, solution)
        attempts = self._problem.uncaught_attempts(self._reference(screened), self._mistakes)
        self._simulated = attempts[: self._effort.simulated]
        suspected = [dispute.input for dispute in self._disputes(screened)[:SUSPECTED_DISPUTES]]
        surveyed = self._survey([*self._telling(screened), *suspected])
        dispute = next(iter(self._disputes(surveyed)), None)

        reference, catches = self._reference(surveyed), Catches.of(self._admission, surveyed)
        refined = catches.condensed(self._effort.bugs, self._effort.voters)
        suggestions = self._confirm(self._refine(refined, reference), reference)
        crash = None
        if solution and not self._accepted:
            suggestions += self._edge_cases(inputs, solution, suggestions)
            crash = self._crash(screened, solution)
        return self._findings(suggestions, dispute, crash, [*catches.caught(), *refined.caught()])

    def _telling(self, screened: Replies) -> list[str]:
        """The inputs that tell the voters and the simulated attempts apart in different ways."""
        dissents = screened.differs.sum(axis=0)
        is_usable = [
            self._admission.is_answer(answer) and dissent <= MOST_DISSENT * len(self._voters)
            for answer, dissent in zip(screened.expected, dissents, strict=True)
        ]
        inputs = list(compress(screened.inputs, is_usable))
        if not inputs:
            return []
        usable = screened.on_inputs(inputs)
        simulated = self._panel.replies_against(self._simulated, inputs, usable.expected)
        differs = np.vstack([usable.differs, simulated.differs])
        cover = best_cover(differs, np.ones(len(differs)), self._pool.worth(inputs), len(differs))

        # Inputs that split the programs in the same way are alike, so each way takes its turn.
        has_few_answers = len(set(usable.expected)) * INPUTS_FOR_AN_ANSWER <= len(inputs)
        alike: dict[tuple[object, ...], list[str]] = {}
        for text, answer, column in zip(inputs, usable.expected, differs.T, strict=True):
            alike.setdefault((column.tobytes(), has_few_answers and answer), []).append(text)
        in_turn = (text for text in chain(*zip_longest(*alike.values())) if text is not None)
        telling = dict.fromkeys([*(inputs[column] for column in cover), *in_turn])
        return list(telling)[: self._effort.surveyed_inputs]

    def _survey(self, inputs: list[str]) -> Replies:
        """The replies of all programs that work here. The others take no further part."""
        inputs, checks = list(dict.fromkeys(inputs)), self._problem.inputs[:CHECKS]
        everyone = [*self._accepted, *self._simulated]
        replies = self._panel.replies(everyone, [*inputs, *checks], self._problem.solution)
        checked = replies.on_inputs(checks)
        is_answered = [answer is not None for answer in checked.expected]
        working = replies.of_programs(~np.any(checked.differs & is_answered, axis=1))
        self._accepted = [program for program in working.programs if not program.mistake]
        self._simulated = [program for program in working.programs if program.mistake]
        return working.on_inputs(inputs)

    def _refine(self, catches: Catches, reference: Panelist) -> list[str]:
        """The best inputs of the survey, and better or smaller ones that grew from them."""

        def best_with(inputs: list[str]) -> list[str]:
            if inputs:
                catches.add(self._panel.replies(catches.programs, inputs, reference))
            return catches.best(self._most)

        surveyed = catches.best(self._most)
        if not surveyed:
            return []
        varied = shrunk = best_with(self._pool.near(surveyed, self._effort.variants))
        for _ in range(self._effort.shrinkings):
            each = max(1, self._effort.variants // len(shrunk))
            shrunk = best_with([text for it in shrunk for text in self._pool.shrunk(it, each)])
        return list(dict.fromkeys([*shrunk, *varied, *surveyed]))

    def _confirm(self, inputs: list[str], reference: Panelist) -> list[Suggestion]:
        if not inputs:
            return []
        expected = self._panel.steady_answers(reference, inputs)
        everyone = [*self._accepted, *self._simulated]
        replies = self._panel.replies_against(everyone, inputs, expected)
        best = Catches.of(self._admission, replies).best(self._most)
        return [self._suggestion(replies.on_inputs([text])) for text in best]

    def _edge_cases(
        self, inputs: list[str], solution: Panelist, found: list[Suggestion]
    ) -> Iterator[Suggestion]:
        """For each novelty that no test has yet, the shortest input with that one alone.

        They need catch no simulated attempt, as students write other programs than the solution.
        """
        covered = {LARGER.words, *chain.from_iterable(it.novelties for it in found)}
        novel = sorted((it for it in inputs if len(self._pool.novelties(it)) == 1), key=len)
        if not novel:
            return
        for text, answer in zip(novel, self._panel.steady_answers(solution, novel), strict=True):
            [words] = novelties = self._novelties(text)
            if words not in covered and self._admission.is_answer(answer):
                covered.add(words)
                yield Suggestion("", text, answer or "", [], None, {}, None, novelties)

    def _crash(self, screened: Replies, solution: Panelist) -> Crash | None:
        """On an example of the statement, or else on the shortest input that is empty or zero."""
        problem = self._problem
        examples = set(map(problem.written, problem.examples))
        plain = [
            text
            for text, answer in zip(screened.inputs, screened.expected, strict=True)
            if answer is None
            and (text in examples or self._novelties(text) in ([EMPTY.words], [ZERO.words]))
        ]
        if not plain:
            return None
        text = min(plain, key=lambda it: (it not in examples, len(it)))
        [[result]] = problem.testers[solution.language].outputs([solution.code], [text])
        message = (result.message or "").strip().partition("\n")[0]
        is_news = result.verdict == "error" and not problem.expects_errors
        return Crash(text, message) if is_news else None

    def _reference(self, replies: Replies) -> Panelist:
        """The solution, or else the accepted program that most often sides with the majority."""
        dissents = dict(zip(replies.programs, replies.differs.sum(axis=1), strict=True))
        accepted = [program for program in replies.programs if not program.mistake]
        return self._problem.solution or min(
            accepted, key=dissents.__getitem__, default=self._voters[0]
        )

    def _disputes(self, replies: Replies) -> list[Dispute]:
        """Where most accepted programs give one other answer, the plainest input first."""
        votes = replies.of_programs(np.array([not it.mistake for it in replies.programs], bool))
        voters = len(votes.programs)
        if not self._problem.solution or voters < FEWEST_VOTERS:
            return []
        disputes = []
        for column, (text, expected) in enumerate(zip(votes.inputs, votes.expected, strict=True)):
            others = Counter(votes.answers[votes.differs[:, column], column])
            del others[None]
            # What a program does with an input that the problem may rule out proves nothing.
            novelties = self._pool.novelties(text)
            is_allowed = not novelties or (
                expected is not None and not any(novelty.is_avoided for novelty in novelties)
            )
            for answer, agreeing in others.most_common(1):
                if is_allowed and agreeing >= max(AGREEMENT * voters, FEWEST_VOTERS):
                    disputes.append(Dispute(text, expected, answer, agreeing, voters))
        return sorted(disputes, key=lambda it: (len(self._novelties(it.input)), len(it.input)))

    def _suggestion(self, replies: Replies) -> Suggestion:
        """From all programs' replies to one input. It gets its name when its place is known."""
        [text], [expected] = replies.inputs, replies.expected
        failing = replies.of_programs(replies.differs[:, 0])
        accepted = [program for program in failing.programs if not program.mistake]
        example = None
        if accepted:
            shortest = min(accepted, key=lambda program: len(program.code))
            answer = failing.answers[failing.programs.index(shortest), 0]
            example = CaughtProgram(shortest.code, shortest.language, answer)
        return Suggestion(
            test="",
            input=text,
            expected=expected or "",
            submissions=sorted(self._submissions(accepted)),
            example=example,
            mistakes={it.code: it.mistake for it in failing.programs if it.mistake},
            agreement=1 - len(accepted) / len(self._accepted) if self._accepted else None,
            novelties=self._novelties(text),
        )

    def _findings(
        self,
        suggestions: list[Suggestion],
        dispute: Dispute | None,
        crash: Crash | None,
        caught: list[Panelist],
    ) -> Findings:
        problem = self._problem
        ranked = sorted(suggestions, key=lambda it: (-len(it.submissions), -len(it.mistakes)))
        names = (name for n in count(1) if (name := f"suggested-{n}") not in problem.test_names)
        wrong = {program.code for program in caught if program.mistake}
        wrong.update(*(suggestion.mistakes for suggestion in suggestions))
        submissions = len(self._submissions(self._accepted))
        return Findings(
            problem=problem.name,
            columns=problem.columns,
            suggestions=[replace(it, test=next(names)) for it in ranked[: self._most]],
            dispute=dispute,
            crash=crash,
            answer_from="solution" if problem.solution else "vote",
            submissions=submissions,
            left_out=len(self._submissions(problem.accepted)) - submissions,
            simulated=len(self._simulated),
            shown_wrong=sorted(wrong),
            inputs=len(self._pool),
        )

    def _submissions(self, programs: Iterable[Panelist]) -> list[str]:
        return [name for program in programs for name in self._problem.accepted[program]]

    def _novelties(self, text: str) -> list[str]:
        return sorted({novelty.trait.words for novelty in self._pool.novelties(text)})
