"""A small project with a baseline, and a change that makes it red."""

# Text that would do something in each place that we write to.
HOSTILE = (
    "@octocat #12 <img src=x onerror=alert(1)> </script><script>alert(2)</script> [a](http://b.test)"
    " www.c.test | `d` **e** :tada: \x1b[2J ##[error]forged\n::error::forged\r::warning::forged"
)
RECALL = {"metric": "recall@2", "min": 0.1, "max_drop": 0.05}
FAITHFULNESS = {"metric": "faithfulness", "max_drop": 0.05}
LUNCH = {"id": "lunch", "text": "Lunch is served downstairs."}


def case(n, **fields):
    return {
        "id": f"c{n}",
        "query": f"When does office {n} open?",
        "expected_answer": f"Office {n} opens at nine.",
        "expected_quotes": [f"office {n} OPENS at nine"],
        "tags": ["odd" if n % 2 else "even"],
    } | fields


def trace(n, **fields):
    hours = {"id": f"hours-{n}", "text": f"🕘 Hours. Office {n} opens at nine. It has a canteen."}
    answer = f"Office {n} opens at nine."
    usual = {"answer": answer, "contexts": [LUNCH, hours], "versions": {"index": "v1"}}
    return {"id": f"c{n}"} | usual | fields


def missed(n, **fields):
    """The evidence is not retrieved."""
    return trace(n, **{"contexts": [LUNCH], "versions": {"index": "v2"}} | fields)


def invented(n):
    return trace(n, answer=f"Office {n} opens at nine. It has a free canteen.")


def accept(project, *gates, count=4, cases=None, **settings):
    """Write a project in which all is well, and record its baseline."""
    project.cases(cases or map(case, range(count)))
    project.traces(map(trace, range(count)))
    project.config(*gates or [RECALL], **settings)
    outcome = project.gate("--rag-update-baseline")
    assert outcome.status == 0, outcome.output
    return outcome


def run_id(outcome):
    return outcome.report["runs"][0]["id"]


def accept_hostile(project):
    """A red run in which the id, query, tag, quote, answer and passage are all hostile."""
    text = {"id": f"::error::{HOSTILE[:60]}##[error]", "query": HOSTILE}
    project.cases([case(0, tags=["##[error]<b>"], expected_quotes=[HOSTILE], **text), case(1)])
    project.traces([trace(0, contexts=[{"id": "p", "text": HOSTILE}], **text), trace(1)])
    project.config(RECALL, {"metric": "answer_match", "max_drop": 0})
    assert project.gate("--rag-update-baseline").status == 0
    passage = {"id": "<i>@octocat", "text": HOSTILE[:90] + "\n::error::forged"}
    changed = {"answer": HOSTILE, "contexts": [passage], "versions": {"index": HOSTILE}}
    project.traces([trace(0, prompt=HOSTILE, **changed, **text), trace(1)])
    return text["id"]
