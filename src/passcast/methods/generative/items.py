"""Items, which are tests and whole problems, and the layers that have a row for each."""

import json
from dataclasses import dataclass
from pathlib import Path

import polars as pl
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, layer_norm, normalize

from passcast.course import Course
from passcast.methods.extra_inputs import STEP_DETAILS, step_details
from passcast.methods.generative.examples import mean_of_means, owners, pool_rows, tensor
from passcast.methods.item_tables import with_item_columns

NEW_PROBLEM, NEW_TEST = 0, 1
SCHEMA = pl.Schema({"problem": pl.String, "test": pl.String})
OWN_SHARE = 0.25
"""Scales an item's own weights, so that they learn more slowly than the shared ones."""


@dataclass(frozen=True)
class Items:
    """The items of a fit, numbered from 2. All others are `NEW_PROBLEM` or `NEW_TEST`."""

    table: pl.DataFrame

    @classmethod
    def of(cls, outcomes: pl.DataFrame) -> "Items":
        return cls(outcomes.select(SCHEMA.names()).unique(maintain_order=True))

    def __len__(self) -> int:
        return 2 + self.table.height

    def number(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows, with the `item` of their problem and test."""
        numbered = self.table.with_columns(item=pl.int_range(2, len(self)))
        new = pl.when(pl.col("test").is_null()).then(NEW_PROBLEM).otherwise(NEW_TEST)
        return with_item_columns(rows, numbered).with_columns(pl.col("item").fill_null(new))

    def with_new(self) -> pl.DataFrame:
        """A problem and test for each number, the first two under a problem that no course has."""
        return pl.concat(
            [pl.DataFrame([(None, None), (None, "")], SCHEMA, orient="row"), self.table]
        )

    def save(self, folder: Path) -> None:
        self.table.write_json(folder / "items.json")

    @classmethod
    def load(cls, folder: Path) -> "Items":
        return cls(pl.DataFrame(json.loads((folder / "items.json").read_bytes()), SCHEMA))


class ItemHead(nn.Module):
    """sigmoid(W_p r + b), with a row of W_p for each test of problem p and one for p as a whole.

    A row is the sum of a part that all items share and one of its own. A new item has only the
    shared part, so it is still forecast from the student.
    """

    def __init__(self, items: int, width: int) -> None:
        super().__init__()
        self.shared = nn.Parameter(torch.zeros(width))
        self.own = nn.Parameter(torch.zeros(items, width))
        self.bias = nn.Parameter(torch.zeros(items))

    @torch.no_grad()
    def start_from(self, rates: Tensor, directions: Tensor | None = None) -> None:
        """Begin at each item's pass rate, with own rows that are random unless given."""
        self.bias.copy_(rates.logit())
        self.own.copy_(normalize(torch.randn_like(self.own) if directions is None else directions))
        self.own[[NEW_PROBLEM, NEW_TEST]] = 0

    def forward(self, summaries: Tensor, items: pl.Series) -> Tensor:
        """From a summary and a list of items for each example, the logits of all items in a row."""
        item = tensor(items, self.own)
        summaries = summaries[tensor(owners(items), self.own)]
        return (summaries * (self.shared + OWN_SHARE * self.own[item])).sum(1) + self.bias[item]


class OutcomeInput(nn.Module):
    """A step's outcomes as a vector: the mean embedding of its (item, passed) pairs.

    That is a linear map of DKT's one-hot input. Whether the step passed, and its share of passed
    tests, are added: they mean the same on problems that the fit never saw.
    """

    WIDTH = 32

    def __init__(self, items: Items, extra_inputs: bool) -> None:
        super().__init__()
        self.items = items
        self.pairs = nn.Parameter(torch.zeros(2 * len(items), self.WIDTH))
        self.overall = nn.Linear(2, self.WIDTH)
        self.details = nn.Linear(len(STEP_DETAILS), self.WIDTH) if extra_inputs else None

    def prepare(self, course: Course, past: pl.DataFrame) -> pl.DataFrame:
        """The steps with their `outcomes`. Tests count only if the items include tests."""
        step = ["student", "step"]
        outcomes = past.select(*step, "problem", "passed", test=pl.lit(None, pl.String))
        if self.items.table["test"].is_not_null().any():
            outcomes = pl.concat([outcomes, course.step_results.select(outcomes.columns)])
        else:
            past = past.with_columns(credit="passed")
        pairs = (
            self.items.number(outcomes)
            .group_by(step)
            .agg(outcomes=2 * pl.col("item") + pl.col("passed"))
        )
        if self.details:
            details = course.steps.select(*step, details=step_details(course))
            past = past.join(details, on=step, maintain_order="left")
        return past.join(pairs, on=step, maintain_order="left")

    def forward(self, past: pl.DataFrame) -> Tensor:
        overall = [tensor(past[name].cast(pl.Float32), self.pairs) for name in ("passed", "credit")]
        signed = 2 * torch.stack(overall, dim=1) - 1
        vectors: Tensor = pool_rows(self.pairs, past["outcomes"]) + self.overall(signed)
        if self.details:
            vectors = vectors + self.details(tensor(past["details"], self.pairs))
        return vectors


def outcome_loss(logits: Tensor, passed: pl.Series) -> Tensor:
    """TIKTOC's Eq. 3: the mean over examples of the mean cross-entropy of their items."""
    labels = tensor(passed, logits).float()
    losses = binary_cross_entropy_with_logits(logits, labels, reduction="none")
    return mean_of_means(losses, passed)


def standardised(vectors: Tensor) -> Tensor:
    """Each vector at mean 0 and variance 1, so that one learning rate suits any backbone."""
    return layer_norm(vectors.float(), vectors.shape[-1:])
