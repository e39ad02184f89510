"""The list of tests that an autograder reports, in Gradescope's or PrairieLearn's words."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Any

LONGEST_MESSAGE = 2000


def number(value: Any) -> float | None:
    try:
        return float(value) if math.isfinite(float(value)) else None
    except (TypeError, ValueError):
        return None


def mappings(value: Any) -> list[dict[str, Any]]:
    """A list of objects, where the field is optional."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def named_tests(report: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """A test goes by its name, else its number, else its place. A repeated name gets a count."""
    tests = {}
    seen: Counter[str] = Counter()
    for place, test in enumerate(mappings(report.get("tests")), start=1):
        name = (
            " ".join(str(test.get("name") or "").split()) or f"test {test.get('number') or place}"
        )
        seen[name] += 1
        tests[name if seen[name] == 1 else f"{name} ({seen[name]})"] = test
    return tests


def results_of(report: Mapping[str, Any], points: str) -> list[dict[str, str | None]]:
    """A test passes if its status says so, else at its maximum, else with any points.

    One with neither status nor points is only a remark to the student.
    """
    results = []
    for name, test in named_tests(report).items():
        got, most = number(test.get(points)), number(test.get(f"max_{points}"))
        if (status := str(test.get("status")).lower()) in ("passed", "failed"):
            passed = status == "passed"
        elif got is not None:
            passed = got > 0 if most is None else got >= most - 1e-9
        else:
            continue
        said = "" if passed else str(test.get("message") or test.get("output") or "")
        verdict = "pass" if passed else "wrong"
        results.append(
            {
                "test": name,
                "verdict": verdict,
                "actual": None,
                "message": said[:LONGEST_MESSAGE] or None,
            }
        )
    return results
