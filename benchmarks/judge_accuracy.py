"""The embedded judge against people's labels, and its speed.

    python benchmarks/judge_accuracy.py ../shared/data

Every score is read from the JSON report of `pytest --rag-gate`, with the default settings.
Verdicts are cached in the work folder, so an interrupted run goes on where it stopped.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from judge_data import (
    LABELLED,
    Row,
    changed_sentences,
    labelled,
    on_and_off_topic,
    read,
    short_answers,
)
from judge_speed import print_speed
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

CONFIG = """version: 1
cases: cases.jsonl
system: {replay: traces.jsonl}
judge: local
judges: {local: {kind: local}}
cache: ../cache
gates: [{metric: %s}]
"""
SHORT_ANSWERS = {
    "original": "accepted",
    "passage": "caught with another passage",
    "question": "caught as the answer to another question",
}
Scored = list[tuple[Row, float]]


def run_gate(folder: Path, rows: list[Row], metric: str) -> list[dict]:
    """Each row's entry in the report."""
    folder.mkdir(parents=True, exist_ok=True)
    cases = [{"id": row.id, "query": row.query} for row in rows]
    traces = [
        case | {"answer": row.answer, "contexts": [{"text": text} for text in row.contexts]}
        for case, row in zip(cases, rows, strict=True)
    ]
    for name, lines in (("cases", cases), ("traces", traces)):
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    (folder / "thresholds.yaml").write_text(CONFIG % metric)
    (folder / "pytest.ini").write_text("[pytest]\n")
    (folder / "report.json").unlink(missing_ok=True)
    command = [sys.executable, "-m", "pytest", "-q", "--rag-gate", "--rag-json=report.json"]
    subprocess.run(command, cwd=folder, stdout=sys.stderr, check=True)
    by_id = {
        case["id"]: case for case in json.loads((folder / "report.json").read_bytes())["cases"]
    }
    return [by_id[row.id] for row in rows]


def judged(folder: Path, rows: list[Row], metric: str = "faithfulness") -> Scored:
    """A row that only refuses has no score, and is left out."""
    scores = (case["scores"].get(metric) for case in run_gate(folder, rows, metric))
    return [(row, score) for row, score in zip(rows, scores, strict=True) if score is not None]


def auroc(scored: Scored) -> float:
    return roc_auc_score([row.faithful for row, _ in scored], [score for _, score in scored])


def balanced_accuracy(scored: Scored) -> float:
    return balanced_accuracy_score([r.faithful for r, _ in scored], [s >= 0.5 for _, s in scored])


def right(scored: Scored) -> float:
    return sum(row.faithful == (score >= 0.5) for row, score in scored) / len(scored)


def mean(scored: Scored) -> float:
    return sum(score for _, score in scored) / len(scored)


def line(name: str, measure: Callable[[Scored], float], scored: Scored, target: str = "") -> None:
    held_out = [(row, score) for row, score in scored if row.held_out]
    figures = " | ".join(f"{measure(part):.3f} ({len(part)})" for part in (scored, held_out))
    print(f"| {name} | {figures} | {target} |", flush=True)


def print_accuracy(data: Path, work: Path) -> None:
    ragtruth, mtrag, citecheck = (judged(work / n, labelled(data, n)) for n in LABELLED)
    changed = {
        name: judged(work / name.replace(", ", "-"), rows)
        for name, rows in changed_sentences(data).items()
    }
    short = [
        pair
        for name in ("xquad-en", "xquad-zh")
        for pair in judged(work / name, short_answers(data / name))
    ]
    relevant = {
        metric: judged(work / metric, on_and_off_topic(data), metric)
        for metric in ("answer_relevancy", "context_relevance")
    }
    refusals = refusal_accuracy(data, work)
    print("| Measure | All rows (count) | Not used for fitting | Target |\n|---|---|---|---|")
    line("RAGTruth QA, AUROC", auroc, ragtruth, "0.83")
    line("RAGTruth QA, balanced accuracy", balanced_accuracy, ragtruth)
    line(
        "RAGTruth QA, mean score of faithful answers", mean, [p for p in ragtruth if p[0].faithful]
    )
    published = [(r, s) for r, s in mtrag if r.meta["published_ragas_faithfulness"] is not None]
    line("MTRAG, AUROC", auroc, published, "the next line")
    ragas = [(row, row.meta["published_ragas_faithfulness"]) for row, _ in published]
    line("MTRAG, AUROC of the published Ragas scores", auroc, ragas)
    line("MTRAG, mean score of faithful answers", mean, [p for p in mtrag if p[0].faithful])
    line("CiteCheck, balanced accuracy", balanced_accuracy, citecheck, "0.88")
    for name, scored in changed.items():
        share = partial(line, measure=right)
        share(f"{name}: accepted", scored=[p for p in scored if p[0].faithful], target="0.95")
        for kind in ("number", "name", "negation"):
            of_kind = [pair for pair in scored if pair[0].kind == kind]
            share(f"{name}: changed {kind} caught", scored=of_kind, target="0.90")
    for kind, name in SHORT_ANSWERS.items():
        line(f"Short answers: {name}", right, [pair for pair in short if pair[0].kind == kind])
    for metric, scored in relevant.items():
        line(f"{metric}, balanced accuracy", balanced_accuracy, scored)
    print(f"| Refusals, balanced accuracy | {refusals} | none | 0.93 |\n")


def refusal_accuracy(data: Path, work: Path) -> str:
    labels = read(data / "labelled" / "refusals.jsonl")
    rows = [Row(row["id"], row["query"], [], row["answer"], True, "") for row in labels]
    flags = [case["refused"] for case in run_gate(work / "refusals", rows, "refusal_accuracy")]
    value = balanced_accuracy_score([bool(row["labels"]["refusal"]) for row in labels], flags)
    return f"{value:.3f} ({len(rows)})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds labelled/ and xquad-en/")
    parser.add_argument("--work", type=Path, default=Path(".rageval/judge-accuracy"))
    parser.add_argument("--sample", type=int, default=10, help="rows of each set that are timed")
    parser.add_argument("--only", choices=["accuracy", "speed"])
    options = parser.parse_args()
    if options.only != "speed":
        print_accuracy(options.data, options.work)
    if options.only != "accuracy":
        print_speed(options.data, options.sample)


if __name__ == "__main__":
    main()
