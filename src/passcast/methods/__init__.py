"""Forecasting methods behind one interface, and the models that fitting them gives."""

from passcast.methods.interface import Config, Method, Probabilities
from passcast.methods.model import Model, fit, load_model
from passcast.methods.registry import make_method, method_class, method_names

__all__ = [
    "Config",
    "Method",
    "Model",
    "Probabilities",
    "fit",
    "load_model",
    "make_method",
    "method_class",
    "method_names",
]
