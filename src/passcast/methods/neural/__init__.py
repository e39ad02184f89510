"""GPPKT and its nine baselines, on one batcher and one training loop. Needs the `neural` extra."""
