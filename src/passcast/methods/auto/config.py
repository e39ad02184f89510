"""The settings of `auto`."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field, NonNegativeFloat, PositiveFloat, PositiveInt

from passcast.methods.interface import Config

FeatureGroup = Literal[
    "problem", "ability", "form", "choices", "similar", "neighbours", "tempo", "freshness"
]


def _split(names: Any) -> Any:
    return names.replace(",", " ").split() if isinstance(names, str) else names


class AutoConfig(Config):
    """A precision is that of a normal prior around 0: the larger, the stronger the shrinkage."""

    BEFORE_ADDED: ClassVar[dict[str, Any]] = {"simulation_weight": 0.0}

    without_features: Annotated[tuple[FeatureGroup, ...], BeforeValidator(_split)] = ()
    """Groups of features to switch off, as in `tempo,freshness`."""

    # Profiles and features
    most_concepts: int = Field(48, ge=0)
    """How many of the commonest concepts are used."""
    outcome_precision: PositiveFloat = 2.0
    """Of a problem's or a student's effect on passing and on solving, in log odds."""
    signal_precision: PositiveFloat = 4.0
    """Of an effect on any other signal, in units of that signal's noise."""
    ability_precision: PositiveFloat = 2.5
    """Of a student's ability, as the features estimate it from their history."""
    style_penalty: NonNegativeFloat = 3.0
    """The ridge penalty of the regression on code style."""

    # Training examples
    profile_folds: int = Field(8, ge=2, le=16)
    """A student's examples use the profiles of the students in the other folds."""
    most_steps: PositiveInt = 1_200_000
    """Beyond this, examples come from a sample of the students. Profiles still use them all."""
    new_problem_weight: float = Field(0.1, gt=0, le=1)
    """The total weight of the examples that treat their problem as new, against the others."""

    # The whole problem
    feature_penalty: PositiveFloat = 800.0
    """The ridge penalty on each standardised feature."""
    rasch_penalty: PositiveFloat = 100.0
    """The penalty on the two Rasch forecasts, which deserve more freedom."""
    discrimination_penalty: PositiveFloat = 40.0
    """The ridge penalty on each problem's own slopes."""
    networks: PositiveInt = 4
    """How many perceptrons are averaged."""
    network_layers: tuple[PositiveInt, ...] = (128, 64)
    """The widths of their hidden layers."""
    network_epochs: PositiveInt = 6
    network_batch_size: PositiveInt = 512
    network_learning_rate: PositiveFloat = 4e-3
    """The peak rate of AdamW."""
    network_weight_decay: NonNegativeFloat = 0.3
    network_half_weight_steps: NonNegativeFloat = 5000
    """Fitted on n steps of students, the perceptrons' correction has the weight n / (n + this)."""

    # Single tests
    test_trait_penalty: PositiveFloat = 50.0
    """The ridge penalty on what is known of a test."""
    test_student_penalty: PositiveFloat = 3000.0
    """The penalty on a query's features, which say little about the test that will fail."""
    test_prior_failures: PositiveFloat = 5.0
    """A test's failure rate is shrunk as if by this many average failing submissions."""
    observations_per_submission: PositiveFloat = 3.0
    """How many independent observations one submission's tests count as."""

    # Tests that few students have tried
    simulation_weight: NonNegativeFloat = 4.0
    """The most log odds by which a test that every simulated attempt fails stands above one that
    none fails. With 0, nothing is simulated."""
    tried_by_students: PositiveInt = 20
    """A test is not simulated once so many students have tried it, or half of those fitted."""
