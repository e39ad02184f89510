"""From forecasts and past work to teaching: bugs, hints, a test audit, mastery and practice."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
