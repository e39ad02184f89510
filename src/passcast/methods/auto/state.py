"""All that `auto` learns, and its two files: named arrays as safetensors, and the rest as JSON."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file

from passcast.methods.auto.discrimination import Discrimination
from passcast.methods.auto.format_1 import upgraded
from passcast.methods.auto.new_tests import Experience
from passcast.methods.auto.per_test_model import PerTestModel
from passcast.methods.auto.perceptron import Perceptron
from passcast.methods.auto.problem_model import ProblemModel
from passcast.methods.auto.profiles import ProfileModel, Profiles
from passcast.methods.auto.ridge import Scaler
from passcast.methods.auto.signals import TARGET_NAMES
from passcast.methods.auto.traits import TraitEncoder

METADATA, ARRAYS = "auto.json", "auto.safetensors"
NO_EXPERIENCE = {"tried": [], "near_miss_share": 1.0, "mistakes": {}}
"""That of a model saved before there were simulated attempts, and which uses none."""


@dataclass(frozen=True)
class State:
    problems: list[str]
    """The fitted course's problems, in the order of the profiles."""
    encoder: TraitEncoder
    profile_model: ProfileModel
    problem_model: ProblemModel
    per_test_model: PerTestModel
    experience: Experience

    def save(self, folder: Path) -> None:
        encoder, profiles = self.encoder, self.profile_model
        problem_model, per_test = self.problem_model, self.per_test_model
        metadata = {
            "features": problem_model.feature_names,
            "abilities": problem_model.ability_names,
            "signals": profiles.signal_names,
            "problem_traits": encoder.names,
            "test_traits": per_test.trait_names,
            "concepts": encoder.concepts,
            "assignments": encoder.assignments,
            "problems": self.problems,
            "tests": per_test.tests,
            "perceptrons": len(problem_model.perceptrons),
            "layers": len(problem_model.perceptrons[0].weights),
            "perceptron_weight": problem_model.perceptron_weight,
            "mean_severity": per_test.mean_severity,
            "experience": asdict(self.experience),
        }
        arrays = {
            "traits.centre": encoder.centre,
            "traits.scale": encoder.scale,
            "style_weights": profiles.style_weights,
            "trait_weights": profiles.trait_weights,
            **{f"profiles.{name}": array for name, array in profiles.fitted.arrays.items()},
            "features.centre": problem_model.scaler.centre,
            "features.scale": problem_model.scaler.scale,
            "discrimination.centres": problem_model.discrimination.centres,
            "discrimination.slopes": problem_model.discrimination.slopes,
            "tests.counts": per_test.counts,
            "tests.centre": per_test.scaler.centre,
            "tests.scale": per_test.scaler.scale,
            "tests.slopes": per_test.test_slopes,
            "tests.student_coefficients": per_test.query_coefficients,
        }
        if profiles.levels is not None:
            arrays["levels"] = profiles.levels
        for target, ridge in zip(TARGET_NAMES, problem_model.ridges, strict=True):
            arrays[f"ridge.{target}"] = ridge  # under `solved`, that of recovering
        for index, perceptron in enumerate(problem_model.perceptrons):
            for layer, weight in enumerate(perceptron.weights):
                arrays[f"perceptron.{index}.weight.{layer}"] = weight
                arrays[f"perceptron.{index}.bias.{layer}"] = perceptron.biases[layer]
        (folder / METADATA).write_text(json.dumps(metadata, indent=1), encoding="utf-8")
        contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        save_file(contiguous, folder / ARRAYS)

    @staticmethod
    def load(folder: Path, prior_failures: float) -> "State":
        metadata: dict[str, Any] = json.loads((folder / METADATA).read_bytes())
        arrays = load_file(folder / ARRAYS)
        if "features" not in metadata:
            metadata, arrays = upgraded(metadata, arrays)
        profiles = {
            name.removeprefix("profiles."): array
            for name, array in arrays.items()
            if name.startswith("profiles.")
        }
        # A model that was saved without a discrimination has one that reads no abilities.
        no_abilities = np.empty((len(profiles["expected"]), 0))
        discrimination = Discrimination(
            centres=arrays.get("discrimination.centres", no_abilities),
            slopes=arrays.get("discrimination.slopes", no_abilities),
        )
        layers = range(metadata["layers"])
        perceptrons = [
            Perceptron(
                weights=[arrays[f"perceptron.{index}.weight.{layer}"] for layer in layers],
                biases=[arrays[f"perceptron.{index}.bias.{layer}"] for layer in layers],
            )
            for index in range(metadata["perceptrons"])
        ]
        return State(
            problems=metadata["problems"],
            encoder=TraitEncoder(
                names=metadata["problem_traits"],
                centre=arrays["traits.centre"],
                scale=arrays["traits.scale"],
                concepts=metadata["concepts"],
                assignments=metadata.get("assignments", []),
            ),
            profile_model=ProfileModel(
                signal_names=metadata["signals"],
                style_weights=arrays["style_weights"],
                trait_weights=arrays["trait_weights"],
                fitted=Profiles(**profiles),
                levels=arrays.get("levels"),
            ),
            problem_model=ProblemModel(
                feature_names=metadata["features"],
                scaler=Scaler(arrays["features.centre"], arrays["features.scale"]),
                ridges=[arrays[f"ridge.{target}"] for target in TARGET_NAMES],
                ability_names=metadata.get("abilities", []),
                discrimination=discrimination,
                perceptrons=perceptrons,
                perceptron_weight=metadata["perceptron_weight"],
            ),
            per_test_model=PerTestModel(
                tests=metadata["tests"],
                counts=arrays["tests.counts"],
                mean_severity=metadata["mean_severity"],
                prior_failures=prior_failures,
                trait_names=metadata["test_traits"],
                scaler=Scaler(arrays["tests.centre"], arrays["tests.scale"]),
                test_slopes=arrays["tests.slopes"],
                query_coefficients=arrays["tests.student_coefficients"],
            ),
            experience=Experience(**metadata.get("experience", NO_EXPERIENCE)),
        )
