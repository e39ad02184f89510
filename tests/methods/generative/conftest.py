import tomllib
from pathlib import Path

import pytest

from passcast import fit

SMALL = tomllib.loads(Path(__file__).with_name("small.toml").read_text(encoding="utf-8"))


@pytest.fixture(scope="session")
def fit_small():
    def run(name, course, **settings):
        return fit(course, name, settings=SMALL[name] | settings)

    return run
