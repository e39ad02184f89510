"""Methods that read students' programs, and two that write them: TIKTOC and its baselines."""
