"""Metrics: their names and formulas."""
