import pytest


@pytest.fixture(autouse=True)
def _away_from_the_example(tmp_path, monkeypatch):
    """`score` would find this repository's thresholds.yaml, and fill its cache."""
    monkeypatch.chdir(tmp_path)
