"""Forecasting a student's program without a language model, from those of earlier students."""

from passcast.methods.programs.bank import ProgramBank

__all__ = ["ProgramBank"]
