"""Forecast which tests each student will fail next, and what code they will write.

The public names are listed in `__init__.pyi`. Each loads on first use, so commands start quickly.
"""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
