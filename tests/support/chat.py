"""Conversations whose follow-ups can be answered only by remembering the first question."""

TOPICS = ("leave", "travel", "pay")
RECALL = {"metric": "recall", "max_regressions": 0}
# It finds `TOPIC-N` on the Nth turn, if the history still says what the topic is.
APP = """
import json
from pathlib import Path

def ask(query, history=()):
    with Path("calls.log").open("a") as calls:
        calls.write(query + "\\n")
    if query in Path("fails.txt").read_text().splitlines():
        raise RuntimeError("down")
    questions = [m["content"] for m in history if m["role"] == "user"] + [query]
    topic = questions[-int(Path("memory.txt").read_text()):][0].split()[-1]
    found = f"{topic}-{len(questions)}"
    return {"answer": f"See {found}.", "contexts": [{"id": found, "text": f"See {found}."}]}
"""


def conversation(topic, **fields):
    queries = (f"Tell me about {topic}", "Go on", "What else")
    turns = [
        {"query": query, "expected_evidence_ids": [f"{topic}-{number}"]}
        for number, query in enumerate(queries, 1)
    ]
    return {"id": topic, "turns": turns, **fields}


def chat_project(project, *gates, cases=None, **settings):
    project.write("app.py", APP)
    project.write("memory.txt", "9")
    project.write("fails.txt", "")
    project.cases(cases or [conversation(topic) for topic in TOPICS])
    project.config(*(gates or [RECALL]), **{"system": {"python": "app:ask"}} | settings)
    outcome = project.gate("--rag-update-baseline")
    assert outcome.status == 0, outcome.output
    calls(project)
    return outcome


def calls(project):
    """The queries that the system has been asked since the last look."""
    log = project.path / "calls.log"
    asked = log.read_text().splitlines() if log.exists() else []
    log.write_text("")
    return asked


def ids(outcome):
    return [case["id"] for case in outcome.report["cases"]]
