"""Reading a function's value from its literal, without running anything."""

import ast
import math
import operator
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import repeat
from typing import Any

from passcast.grading.comparison import Comparison

TOLERANCE = 1e-6


@dataclass(frozen=True)
class Named:
    """A constant or a constructor's call that means nothing here: equal only to its like."""

    name: str
    parts: tuple[Any, ...] = ()


_CONSTANTS: dict[str, float] = {
    **dict.fromkeys(["inf", "math.inf", "Infinity", "Double.POSITIVE_INFINITY"], math.inf),
    **dict.fromkeys(["nan", "math.nan", "NaN", "Double.NaN"], math.nan),
    **dict.fromkeys(["math.pi", "Math.PI"], math.pi),
    "TRUE": True,  # as a spreadsheet saves them
    "FALSE": False,
    "Double.NEGATIVE_INFINITY": -math.inf,
    "Integer.MAX_VALUE": 2**31 - 1,
    "Integer.MIN_VALUE": -(2**31),
    "Long.MAX_VALUE": 2**63 - 1,
    "Long.MIN_VALUE": -(2**63),
}
_CONSTRUCTORS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(["list", "ArrayList", "LinkedList", "Collections.emptyList"], list),
    **dict.fromkeys(["set", "frozenset", "HashSet", "TreeSet"], frozenset),
    **dict.fromkeys(["dict", "HashMap", "TreeMap"], dict),
    **dict.fromkeys(["List.of", "Arrays.asList"], lambda *items: list(items)),
    **dict.fromkeys(["float", "Decimal", "BigDecimal"], float),
    "Fraction": lambda top, bottom=1: top / bottom,
    **dict.fromkeys(["BigInteger", "BigInteger.valueOf"], int),
    "zeros": lambda count: [0] * min(count, 1 << 20),  # Java's `new int[count]`
    "Set.of": lambda *items: frozenset(items),
    "Map.of": lambda *items: dict(zip(items[::2], items[1::2], strict=True)),
}
_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: lambda base, power: math.isfinite(math.pow(base, power)) and base**power,
}
_parsing = threading.Lock()  # CPython's parser is not safe across threads before 3.12.1


def read_value(literal: str) -> Any:
    """The value of a literal in Python's spelling. Anything else stands for its own text."""
    try:
        with _parsing:
            tree = ast.parse(f"({literal}\n)", mode="eval")
        return _value(tree.body)
    except (SyntaxError, ValueError, TypeError, ArithmeticError, RecursionError, MemoryError):
        return Named(literal.strip())


def same_value(actual: Any, expected: Any, rule: Comparison) -> bool:
    """Python's `==`, except that a float at any depth may be a little off.

    A rule with a tolerance sets how much. Its other parts are about output, and do not apply.
    """
    match actual, expected:
        case (float(), float()) if math.isnan(expected):
            return math.isnan(actual)
        case (float(), float() | int()) | (int(), float()):
            with suppress(OverflowError):
                rounding = _rounding(expected)
                if any(each.is_close(actual, expected) for each in (rule, rounding)):
                    return True
        case (list(), list()) | (tuple(), tuple()):
            same_length = len(actual) == len(expected)
            return same_length and all(map(same_value, actual, expected, repeat(rule)))
        case (dict(), dict()):
            same_keys = actual.keys() == expected.keys()
            return same_keys and all(same_value(actual[k], expected[k], rule) for k in actual)
        case (Named(), Named()):
            return actual.name == expected.name and same_value(actual.parts, expected.parts, rule)
    return bool(actual == expected)


def _rounding(expected: float) -> Comparison:
    """How far a float may always be off. A tiny expected value must not be met by zero."""
    absolute = min(TOLERANCE, abs(expected) / 100) or TOLERANCE
    return Comparison(absolute=absolute, relative=TOLERANCE * isinstance(expected, float))


def _value(node: ast.expr | None) -> Any:
    match node:
        case ast.Constant(value):
            return value
        case ast.List(items):
            return list(map(_value, items))
        case ast.Tuple(items):
            return tuple(map(_value, items))
        case ast.Set(items):
            return frozenset(map(_value, items))
        case ast.Dict(keys, values):
            return dict(zip(map(_value, keys), map(_value, values), strict=True))
        case ast.UnaryOp(ast.USub(), operand):
            return -_value(operand)
        case ast.BinOp(left, operation, right) if type(operation) in _ARITHMETIC:
            operands = _value(left), _value(right)
            if all(isinstance(operand, int | float | complex) for operand in operands):
                return _ARITHMETIC[type(operation)](*operands)
        case ast.Name() | ast.Attribute():
            return _CONSTANTS.get(name := ast.unparse(node), Named(name))
        case ast.Call(function, arguments, keywords):
            parts = tuple(map(_value, [*arguments, *(keyword.value for keyword in keywords)]))
            if (name := ast.unparse(function)) in _CONSTRUCTORS and not keywords:
                return _CONSTRUCTORS[name](*parts)
            return Named(name, parts)
    raise ValueError("not a literal")
