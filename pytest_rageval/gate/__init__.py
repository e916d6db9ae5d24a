"""Baseline, comparison, rules and diagnosis."""
