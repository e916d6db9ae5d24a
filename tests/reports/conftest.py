import pytest
from support.judge_server import JudgeServer


@pytest.fixture
def second_judge():
    with JudgeServer("real/model-b") as server:
        yield server


@pytest.fixture
def judges(judge, second_judge):
    """The settings of a config with two judges: `a`, the default, and `b`."""
    return {"judge": "a", "judges": {"a": judge.config(), "b": second_judge.config()}}
