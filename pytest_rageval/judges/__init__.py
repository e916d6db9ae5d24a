"""Judges: models that score answers, and the cache in front of them."""
