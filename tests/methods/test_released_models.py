"""Models that version 0.1.0 fitted on a simulated class open, and forecast as they did then."""

from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from passcast import load_model, read_course

RELEASED = Path(__file__).parents[1] / "released/methods"


@pytest.mark.parametrize("name", sorted(path.name for path in (RELEASED / "models").iterdir()))
def test_a_released_model_gives_the_same_forecasts(name, monkeypatch):
    monkeypatch.chdir(RELEASED)  # one model names its backbone by a relative path
    model = load_model(Path("models", name))
    found = model.replay(read_course("course"), code=model.holds_code)
    found = found.drop("failing_code", strict=False)  # which that version did not give
    expected = pl.read_parquet("forecasts.parquet").filter(model=name).select(found.columns)
    assert_frame_equal(found, expected, abs_tol=1e-5)
