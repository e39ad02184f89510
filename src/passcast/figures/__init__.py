"""The papers' figures, drawn from fitted models."""
