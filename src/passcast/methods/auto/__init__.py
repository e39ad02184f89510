"""The default method. `method.py` gives the overview."""

from passcast.methods.auto.method import Auto

__all__ = ["Auto"]
