"""Labelled rows and passages on which the scripted judge's verdicts are easy to set."""

from support.judge_server import fair_reply

SUPPORTED = "Office {n} opens at nine."
INVENTED = "Parking at office {n} is free."
FACTS = [
    "Staff in the Lisbon office get 25 days of paid leave.",
    "The travel desk is open on public holidays.",
    "Laptops are replaced by the team in Dublin every 3 years.",
    "Expense claims must be filed within 30 days.",
    "The safety office for the warehouse is in Rotterdam.",
    "Visitors can use the car park behind the main building.",
    "New hires have a probation period of 6 months.",
    "Payroll questions go to the finance team in Toronto.",
    "Remote work is allowed during the summer months.",
    "The canteen serves about 400 meals each day.",
]


def row(n, label, *, supported=None):
    """The fair judge agrees with the label, unless `supported` says otherwise."""
    answer = SUPPORTED if (label if supported is None else supported) else f"{SUPPORTED} {INVENTED}"
    return {
        "id": f"r{n}",
        "query": f"When does office {n} open?",
        "contexts": ["Lunch is downstairs, | in the hall.", SUPPORTED.format(n=n)],
        "answer": answer.format(n=n),
        "labels": {"faithfulness": int(label)},
    }


def rows(yes_yes=10, yes_no=0, no_yes=0, no_no=10):
    """Counts, named by the label and then the fair judge's verdict."""
    kinds = [(1, True)] * yes_yes + [(1, False)] * yes_no
    kinds += [(0, True)] * no_yes + [(0, False)] * no_no
    return [row(n, label, supported=supported) for n, (label, supported) in enumerate(kinds)]


def always(verdict):
    """A script for a judge that gives every claim this verdict; a function may choose it."""

    def script(request):
        reply = fair_reply(request)
        for statement in reply["statements"] if request.kind == "verdicts" else ():
            statement["verdict"] = verdict(statement) if callable(verdict) else verdict
        return reply

    return script


def write_corpus(project, facts=FACTS):
    project.jsonl("corpus.jsonl", ({"id": f"p{n}", "text": text} for n, text in enumerate(facts)))
