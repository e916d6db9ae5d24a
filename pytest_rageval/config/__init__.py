"""thresholds.yaml: its shape, and reading it."""
