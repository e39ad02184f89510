"""Scores for forecast programs."""

from passcast.evaluation.code.bleu import CodeBleu, codebleu
from passcast.evaluation.code.diversity import distinct_across, distinct_within
from passcast.evaluation.code.scores import codebleu_by_fold, program_pairs, score_code

__all__ = [
    "CodeBleu",
    "codebleu",
    "codebleu_by_fold",
    "distinct_across",
    "distinct_within",
    "program_pairs",
    "score_code",
]
