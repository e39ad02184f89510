"""What every method provides."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from passcast.course import Course
from passcast.terms import Target

Probabilities = NDArray[np.float64]
PROGRAMS = pl.Schema({"code": pl.String, "failing_code": pl.String})
"""A student's first program for a problem, and what it would be if it failed."""


class Config(BaseModel):
    """A method's settings. Unknown keys are refused."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    BEFORE_ADDED: ClassVar[dict[str, Any]] = {}
    """For a setting added after a release: the value that describes models saved without it.
    It is needed only where that differs from the default."""

    seed: int = Field(0, ge=0, lt=2**32)
    code: bool = False
    """Whether the model keeps what it needs to forecast programs."""


ConfigT = TypeVar("ConfigT", bound=Config)


class Method(ABC, Generic[ConfigT]):
    """A way to forecast. Subclasses name their settings in `config_class`.

    Forecasts answer *queries*: a frame with the columns student, problem, test (null for the
    problem as a whole) and seen. The causal rule: a row's answer depends only on the fitted
    state, the catalogue, and the student's steps with `step < seen`. Queries come in any order,
    many can share one `seen`, and their students, problems and tests may be new to the fit.
    """

    config_class: ClassVar[type[Config]] = Config
    uses_outcomes: bool = True
    """Whether a student's past passes and failures can move the forecast."""
    writes_code: ClassVar[bool] = False
    """Whether `forecast_code` works after a fit with `code=True`."""
    fits_both_targets: ClassVar[bool] = False
    """Whether one fit serves either target, so that `target` matters only to `forecast`."""
    fits_quickly: ClassVar[bool] = False
    """Whether a fit takes seconds on a laptop, so that a report may refit it for a backtest."""
    memorises_code: ClassVar[bool] = False
    """Whether its weights learn to write students' programs, with or without `code=True`."""
    patience: float | None = None
    """The most seconds that a forecast waits for programs to run; None for no limit. After that it
    answers without them, and they run on in the background for a later forecast."""

    def __init__(self, config: ConfigT, target: Target) -> None:
        self.config = config
        self.target = target

    @abstractmethod
    def fit(self, course: Course) -> None:
        """Learn from `course.outcomes(self.target)`, which has at least one row."""

    @abstractmethod
    def forecast(self, course: Course, queries: pl.DataFrame) -> Probabilities:
        """The chance of passing, for each query. A method without tests ignores `test`."""

    def forecast_code(self, course: Course, queries: pl.DataFrame) -> list[str]:
        """The first program that the student will submit, for each whole-problem query."""
        raise NotImplementedError

    def forecast_programs(self, course: Course, queries: pl.DataFrame) -> pl.DataFrame:
        """The `PROGRAMS` for each whole-problem query. A method may leave `failing_code` null."""
        codes = self.forecast_code(course, queries)
        return pl.DataFrame({"code": codes, "failing_code": [None] * len(codes)}, PROGRAMS)

    def fitted_levels(self) -> pl.DataFrame | None:
        """How well the fit knows each problem's log odds of passing first time, if it can tell.

        The columns are problem, `information` (the sum of p (1 - p) over its takers) and `miss`
        (its takers' log odds, less what the method would forecast had nobody tried it).
        """
        return None

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write the fitted state into an empty folder, as JSON and safetensors."""

    @abstractmethod
    def load(self, folder: Path) -> None:
        """Restore what `save` wrote."""
