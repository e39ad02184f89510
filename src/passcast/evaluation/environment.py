"""What decides a figure, besides the data, the settings and the method's source."""

import os
import platform
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, distributions, version
from typing import Any

from passcast.methods.registry import PLUGIN_GROUP

LIBRARIES = ("passcast", "numpy", "scipy", "polars", "torch", "transformers", "peft", "tokenizers")


@cache
def library_versions() -> dict[str, str]:
    """Of those `LIBRARIES` that are installed."""
    versions = {}
    for name in LIBRARIES:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions


def environment() -> dict[str, Any]:
    """The machine, and the versions of the libraries and plug-ins."""
    plugins = {
        package.name: package.version
        for package in distributions()
        if package.entry_points.select(group=PLUGIN_GROUP)
    }
    return {
        "platform": platform.platform(),
        "processors": os.cpu_count(),
        "python": platform.python_version(),
        "versions": dict(sorted((library_versions() | plugins).items())),
    }
