"""A scripted question writer, and reading back the cases that a command wrote."""

import json
import re


def stored(project, name="cases.jsonl"):
    return [json.loads(line) for line in (project.path / name).read_text().splitlines()]


def is_check(request):
    return "answered" in request.schema["properties"]


def writer(request):
    """A sound reply to any of `rageval cases generate`'s calls, for English passages."""
    fields = request.schema["properties"]
    if is_check(request):
        return {"answered": False}
    quotes = {name: field["enum"][0] for name, field in fields.items() if name.startswith("quote")}
    if not quotes:
        subject = re.findall(r"\w+", request.prompt.partition("Passage 1:\n")[2])[:4]
        return {"question": f"Who audits {' '.join(subject)} abroad?"}
    words = [re.findall(r"\w+", quote) for quote in quotes.values()]
    subjects = " and ".join(" ".join(quote[:3]) for quote in words)
    question = f"What is the rule on {subjects}?"
    if "in other words" in request.prompt:
        question = f"Any idea how things roughly go regarding {words[0][1]} {words[0][2]}?"
    return quotes | {"question": question, "answer": " ".join(words[0][-3:])}
