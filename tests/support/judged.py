"""A small project for the scripted judge: each answer has a supported claim and an invented one."""

SUPPORTED = "Office {n} opens at nine."
INVENTED = "Parking at office {n} is free."


def case(n, **fields):
    query = f"When does office {n} open?"
    return {"id": f"c{n}", "query": query, "expected_answer": SUPPORTED.format(n=n)} | fields


def trace(n, **fields):
    texts = ["Lunch is served downstairs.", f"{SUPPORTED.format(n=n)} It has a canteen."]
    return {
        "id": f"c{n}",
        "query": case(n)["query"],
        "answer": f"{SUPPORTED} {INVENTED}".format(n=n),
        "contexts": [{"id": f"p{rank}", "text": text} for rank, text in enumerate(texts)],
    } | fields


def write_project(project, judge, *metrics, count=1, **settings):
    """Gates that any score passes, so that only an error can turn the run red."""
    project.cases(map(case, range(count)))
    project.traces(map(trace, range(count)))
    gates = [{"metric": metric, "min": 0} for metric in metrics or ["faithfulness"]]
    project.config(*gates, judge="j", judges={"j": judge}, cache="cache", **settings)


def scores(outcome, metric="faithfulness"):
    return [row["scores"].get(metric) for row in outcome.report["cases"]]


def error_of(outcome, metric="faithfulness", case_id="c0"):
    """The case's error, having checked that it gave no score and no pass."""
    assert outcome.status == 75, outcome.output
    assert outcome.case(case_id)["scores"].get(metric) is None
    return outcome.case(case_id)["errors"][metric]
