"""The level: the share of a class that will pass a problem first time, with a range."""

from passcast.level.rates import pass_rates

__all__ = ["pass_rates"]
