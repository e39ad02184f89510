"""The languages that can be graded: one module each, found by its name."""

import pkgutil
from importlib import import_module

from passcast.grading.languages.interface import Language

_MODULES = [import_module(f"{__name__}.{info.name}") for info in pkgutil.iter_modules(__path__)]

LANGUAGES: dict[str, Language] = {
    module.__name__.rpartition(".")[2]: module.LANGUAGE
    for module in _MODULES
    if hasattr(module, "LANGUAGE")
}
