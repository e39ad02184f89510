"""The shapes of the server's answers."""

import json
from collections.abc import Sequence

import polars as pl
from pydantic import BaseModel, Field
from starlette.responses import Response

from passcast.terms import Target


class Health(BaseModel):
    status: str = "ok"


class Receipt(BaseModel):
    submission: str
    new: bool = Field(description="False if it was recorded before.")


class ModelInUse(BaseModel):
    method: str
    target: Target
    students: int = Field(description="How many were in the fit.")


class Forecast(BaseModel):
    student: str
    problem: str
    test: str | None = Field(description="Null for the problem as a whole.")
    probability: float


class Mastery(BaseModel):
    concept: str
    mastery: float


class Recommendation(BaseModel):
    rank: int
    problem: str
    title: str | None
    probability: float
    concept: str | None
    mastery: float | None
    reason: str


class Fault(BaseModel):
    loc: list[str | int] = Field(description="The path to the field.")
    msg: str


class Faults(BaseModel):
    detail: list[Fault]


def rows(table: pl.DataFrame, shape: type[BaseModel]) -> Response:
    """The table as a list of objects, written by Polars, which is quicker than Pydantic."""
    return Response(table.select(*shape.model_fields).write_json(), media_type="application/json")


def refuse(status: int, field: Sequence[str | int], cause: str) -> Response:
    return refuse_all(status, [(field, cause)])


def refuse_all(status: int, faults: Sequence[tuple[Sequence[str | int], str]]) -> Response:
    detail = [{"loc": field, "msg": cause} for field, cause in faults]
    return Response(json.dumps({"detail": detail}), status, media_type="application/json")
