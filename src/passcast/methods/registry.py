"""Methods by name. Each loads on first use, so the base install never imports PyTorch."""

from collections.abc import Mapping
from contextlib import nullcontext
from functools import cache
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import Any, cast, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from passcast.errors import UserError, needs_extra
from passcast.methods.interface import Method
from passcast.terms import Target

PLUGIN_GROUP = "passcast.methods"

# name: (class below passcast.methods, the extra that it needs)
BUILT_IN: dict[str, tuple[str, str | None]] = {
    "auto": ("auto:Auto", None),
    "random": ("baselines:Random", None),
    "majority": ("baselines:Majority", None),
    "item-mean": ("baselines:ItemMean", None),
    "irt": ("irt:Irt", None),
    "bkt": ("classical.bkt:Bkt", None),
    "pfa": ("classical.pfa:Pfa", None),
    "best-lr": ("classical.best_lr:BestLr", None),
    "elo": ("classical.elo:Elo", None),
    "dkt": ("neural.dkt:Dkt", "neural"),
    "dkt-plus": ("neural.dkt_plus:DktPlus", "neural"),
    "dkvmn": ("neural.dkvmn:Dkvmn", "neural"),
    "deep-irt": ("neural.deep_irt:DeepIrt", "neural"),
    "akt": ("neural.akt:Akt", "neural"),
    "atkt": ("neural.atkt:Atkt", "neural"),
    "iekt": ("neural.iekt:Iekt", "neural"),
    "sakt": ("neural.sakt:Sakt", "neural"),
    "saint": ("neural.saint:Saint", "neural"),
    "simple-kt": ("neural.simple_kt:SimpleKt", "neural"),
    "gppkt": ("neural.gppkt:Gppkt", "neural"),
    "gppkt-plus": ("neural.gppkt_plus:GppktPlus", "neural"),
    "code-dkt": ("generative.code_dkt:CodeDkt", "neural"),
    "code-dkt-tc": ("generative.code_dkt_tc:CodeDktTc", "lm"),
    "okt": ("generative.okt:Okt", "lm"),
    "tiktoc": ("generative.tiktoc:Tiktoc", "lm"),
}


def method_names() -> list[str]:
    """The built-in methods, then those that other packages declare as entry points."""
    return [*BUILT_IN, *sorted(entry_points(group=PLUGIN_GROUP).names - BUILT_IN.keys())]


def method_class(name: str) -> type[Method[Any]]:
    if name in BUILT_IN:
        if name in _names_declared_twice():
            raise UserError(
                f"An installed package declares the method '{name}', which is also the name of one "
                "of passcast's own. Rename its entry point, so that neither is taken for the other."
            )
        home, extra = BUILT_IN[name]
        with needs_extra(extra, f"The method '{name}'") if extra else nullcontext():
            found = resolve_name(f"passcast.methods.{home}")
    elif name in method_names():
        found = entry_points(group=PLUGIN_GROUP)[name].load()
    else:
        raise UserError(f"There is no method '{name}'. Choose from: {', '.join(method_names())}.")
    return cast(type[Method[Any]], found)


@cache
def _names_declared_twice() -> set[str]:
    return entry_points(group=PLUGIN_GROUP).names & BUILT_IN.keys()


def make_method(name: str, target: Target, settings: Mapping[str, Any]) -> Method[Any]:
    """An unfitted method. One error lists every bad setting."""
    if target not in get_args(Target):
        raise UserError(f"There is no target '{target}'. Choose first or solved.")
    kind = method_class(name)
    try:
        config = kind.config_class.model_validate(settings)
    except ValidationError as error:
        message = f"Bad settings for '{name}': {'; '.join(map(_in_words, error.errors()))}."
        if any(fault["type"] == "extra_forbidden" for fault in error.errors()):
            message += f" Its settings are: {', '.join(kind.config_class.model_fields)}."
        raise UserError(message) from None
    if config.code and not kind.writes_code:
        raise UserError(f"The method '{name}' does not forecast code; leave out --code.")
    return kind(config, target)


def _in_words(fault: ErrorDetails) -> str:
    """One that concerns several settings together has no place."""
    if not fault["loc"]:
        return fault["msg"]
    return f"{fault['loc'][0]}={fault['input']}: {fault['msg']}"
