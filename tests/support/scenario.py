"""Small projects whose scores are easy to set: case `cN` expects the passage `dN`."""

PASSAGE = "Leave is 15 days."
REFUSAL = "I don't know."


def cases(count, tags=None):
    """`tags` maps a tag to the numbers of the cases that have it."""
    return [
        {
            "id": f"c{n}",
            "query": f"question {n}",
            "expected_evidence_ids": [f"d{n}"],
            "expected_answer": "15 days",
            "tags": [tag for tag, numbers in (tags or {}).items() if n in numbers],
        }
        for n in range(count)
    ]


def traces(count, missed=(), second=(), answers=None, **shared):
    """Evidence comes first, except where it is `missed` or `second`."""

    def ranking(n):
        return ["other"] if n in missed else ["other", f"d{n}"] if n in second else [f"d{n}"]

    return [
        {
            "id": f"c{n}",
            "query": f"question {n}",
            "answer": (answers or {}).get(n, PASSAGE),
            "contexts": [{"id": name, "text": f"{PASSAGE} Page {n}."} for name in ranking(n)],
            **shared,
        }
        for n in range(count)
    ]


def build(project, *gates, count=10, tags=None, missed=(), accepted=True, **settings):
    """Write the project and, unless told not to, record its baseline."""
    project.cases(cases(count, tags))
    project.traces(traces(count, missed))
    project.config(*gates, **settings)
    if accepted:
        accept(project)


def accept(project, *args):
    outcome = project.gate("--rag-update-baseline", *args)
    assert outcome.status == 0, outcome.output
    return outcome


def baseline_text(project):
    return (project.path / "baseline.jsonl").read_text()


# A Python system that finds each case's evidence, and logs every call.
SYSTEM = """
from pathlib import Path

def log(text):
    with Path(__file__).with_name("calls.log").open("a") as calls:
        calls.write(text + "\\n")

def retrieve(query):
    log("retrieve " + query)
    return [{"id": "d" + query.split()[-1], "text": "Leave is 15 days."}]

def ask(query):
    log("ask " + query)
    contexts = [{"id": "d" + query.split()[-1], "text": "Leave is 15 days."}]
    return {"answer": "Leave is 15 days.", "contexts": contexts}
"""


def calls(project):
    log = project.path / "calls.log"
    return sorted(log.read_text().splitlines()) if log.exists() else []
