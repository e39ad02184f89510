"""Saving a tree of dataclasses: its arrays as safetensors, and the rest as JSON."""

import json
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np
from safetensors.numpy import load_file, save_file

from passcast.methods.auto.arrays import Floats


def save_state(state: object, folder: Path) -> None:
    arrays: dict[str, Floats] = {}

    def encode(value: Any) -> Any:
        if is_dataclass(value):
            return vars(value)
        name = str(len(arrays))
        arrays[name] = np.ascontiguousarray(value)
        return name

    (folder / "auto.json").write_text(json.dumps(state, default=encode), encoding="utf-8")
    save_file(arrays, folder / "auto.safetensors")


def load_state(root: type, folder: Path) -> Any:
    arrays = load_file(folder / "auto.safetensors")

    def decode(kind: Any, value: Any) -> Any:
        if isinstance(kind, type) and is_dataclass(kind):
            hints = get_type_hints(kind)
            return kind(**{name: decode(hint, value[name]) for name, hint in hints.items()})
        if get_origin(kind) is list:
            return [decode(get_args(kind)[0], item) for item in value]
        return arrays[value] if kind == Floats else value

    return decode(root, json.loads((folder / "auto.json").read_bytes()))
