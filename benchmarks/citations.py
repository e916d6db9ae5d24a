"""Measure how citations are resolved, and how the embedded judge finds faults in them.

    python benchmarks/citations.py resolved
    python benchmarks/citations.py planted [--tuning] [--answers N]

Both go through `evaluate`. Model outputs are kept in .rageval/judge-readings.
"""

import argparse
import json
import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from judge_data import Row, labelled, read
from judge_memo import MEMO, keep_readings

from pytest_rageval import evaluate
from pytest_rageval.metrics.citations import citations_of
from pytest_rageval.metrics.scoring import Scoring
from pytest_rageval.text.claims import claims_in, quoted

METRICS = ["citation_validity", "citation_precision", "citation_recall"]
FAULTS = ("crossed", "invented", "missing")
# A sentence's passage has this share of its word pairs, and the passage that it is crossed to at
# most half as many.
SOURCE_HAS = 0.3
NAMES_PASSAGE = re.compile(r"passages? \d", re.IGNORECASE)
ROWS = ("right", *FAULTS, "all faults", "unsupported", "no clear source", "generator's own")


@dataclass
class Planted:
    row: Row
    answer: str
    # By statement, as reports quote it: "right", or its fault; and its passage.
    truth: dict[str, tuple[str, int]]


def run(cases, system, metrics):
    # An empty cache, so that the verdicts are those of today's code.
    with TemporaryDirectory() as folder:
        config = Path(folder, "thresholds.yaml")
        config.write_text("version: 1\n")
        return evaluate(cases, system, metrics, judge="local", config=config).results


def resolved(data: Path) -> None:
    path = (data / "wild" / "azure-results.jsonl").resolve()
    print("As it is:", compared(path))
    # The file has no invalid citation, so a copy gets another page in about one of three.
    rng, rows = Random(0), read(path)
    for row in rows:
        row["answer"] = re.sub(
            r"(?<=#page=)\d+",
            lambda page: rng.choice([page[0], page[0], str(rng.randint(1, 110))]),
            row["answer"],
        )
    with TemporaryDirectory() as folder:
        copy = Path(folder, path.name)
        copy.write_text("".join(json.dumps(row) + "\n" for row in rows))
        print("With pages changed:", compared(copy))


def compared(path: Path) -> dict[str, int]:
    """Compare with a reading that knows this file's layout, and uses none of our parsers."""
    counts = Counter()
    results = run(path, {"replay": str(path)}, METRICS[:1])
    for row, result in zip(read(path), results, strict=True):
        pages = re.findall(r"(?:^|\n\n)(\S+\.pdf#page=\d+): ", row["context"])
        files = {page.partition("#")[0] for page in pages}
        names = [n for group in re.findall(r"\[(.*?)\]", row["answer"]) for n in group.split(", ")]
        expected = Counter((name, name in pages or name in files) for name in names)
        ours = Counter((c.name, bool(c.passages)) for c in citations_of(result.response, Scoring()))
        counts["citations"] += len(names)
        counts["invalid"] += sum(n for (_, valid), n in expected.items() if not valid)
        counts["read alike"] += (expected & ours).total()
        counts["read only by us"] += (ours - expected).total()
        value = result.scores[METRICS[0]].value
        share = sum(n for (_, valid), n in expected.items() if valid) / max(len(names), 1)
        counts["answers"] += 1
        counts["unscored"] += value is None
        counts["scored alike"] += value is not None and abs(value - share) < 1e-9
    return dict(counts)


def pairs(text: str) -> set[tuple[str, str]]:
    tokens = re.findall(r"[a-z0-9]+", text.lower())
    return set(pairwise(tokens))


def plant_english(row: Row, rng: Random) -> Planted:
    """Cite each sentence of an answer that people found faithful, by plain overlap of word pairs.

    A sentence with no clear source cites the closest passage, which may not be the right one.
    """
    answer, truth = row.answer, {}
    for claim in reversed({each.span: each for each in claims_in(row.answer)}.values()):
        stated = pairs(claim.text)
        shares = [len(stated & pairs(text)) / max(len(stated), 1) for text in row.contexts]
        source = shares.index(max(shares))
        kind = "no clear source"
        if shares[source] >= SOURCE_HAS and not claim.text.endswith(":"):
            unlike = [n for n, share in enumerate(shares) if share <= shares[source] / 2]
            kind = rng.choice(["right"] * 3 + list(FAULTS[not unlike :]))
        truth[quoted(claim)] = kind, source
        if kind != "missing":
            cited = rng.choice(unlike) if kind == "crossed" else 6 if kind == "invented" else source
            end = claim.span[1] - (answer[claim.span[1] - 1] in ".!:")
            answer = f"{answer[:end]} [{cited + 1}]{answer[end:]}"
    return Planted(row, answer, truth)


def as_written(row: Row) -> Planted:
    """Keep the passages that the answer names itself. Nobody has checked those."""
    naming = (c for c in claims_in(row.answer) if NAMES_PASSAGE.search(row.answer, *c.span))
    return Planted(row, row.answer, {quoted(claim): ("generator's own", -1) for claim in naming})


def plant_chinese(row: Row, others: list[Row], rng: Random) -> Planted:
    """People judged each statement against its passage. Two other questions' passages are added."""
    texts = [each.contexts[0] for each in [row, *rng.sample([o for o in others if o != row], 2)]]
    texts = [re.sub(r"\[\d+\] ?", "", text) for text in texts]
    contexts = rng.sample(texts, 3)
    source = contexts.index(texts[0])
    kind = rng.choice(["right"] * 3 + list(FAULTS)) if row.faithful else "unsupported"
    cited = {"crossed": (source + 1) % 3, "invented": 6}.get(kind, source)
    answer = row.answer + ("" if kind == "missing" else f"[{cited + 1}]")
    row = Row(row.id, row.query, contexts, row.answer, row.faithful, row.source)
    return Planted(
        row, answer, {quoted(each): (kind, source) for each in claims_in(row.answer)[-1:]}
    )


def sample(data: Path, name: str, held_out: bool, count: int) -> list[Planted]:
    rows = [row for row in labelled(data, name) if row.held_out == held_out]
    if name == "citecheck-zh":
        chosen = Random(0).sample([row for row in rows if row.faithful], 3 * count)
        chosen += Random(0).sample([row for row in rows if not row.faithful], count)
        return [plant_chinese(row, rows, Random(row.id)) for row in chosen]
    rows = [row for row in rows if row.faithful]
    plain = [row for row in rows if not NAMES_PASSAGE.search(row.answer)]
    citing = [row for row in rows if row not in plain]
    plain, citing = (Random(0).sample(each, len(each)) for each in (plain, citing))
    found = [plant_english(row, Random(row.id)) for row in plain[:count]]
    return found + [as_written(row) for row in citing[: count // 4]]


def wilson(found: int, count: int, z: float = 1.96) -> tuple[float, float]:
    centre, margin = found + z**2 / 2, z * (found * (count - found) / count + z**2 / 4) ** 0.5
    return (centre - margin) / (count + z**2), (centre + margin) / (count + z**2)


def planted(data: Path, held_out: bool, size: int) -> None:
    for name in ("ragtruth-qa", "citecheck-zh"):
        answers = {each.row.id: each for each in sample(data, name, held_out, size)}
        cases = [
            {"id": key, "query": a.row.query, "inputs": {"key": key}} for key, a in answers.items()
        ]

        def system(query, inputs, answers=answers):
            each = answers[inputs["key"]]
            return {"answer": each.answer, "contexts": [{"text": t} for t in each.row.contexts]}

        total, named, pointed = Counter(), Counter(), Counter()
        for result in run(cases, system, METRICS):
            claims = [claim for score in result.scores.values() for claim in score.claims]
            for text, (kind, source) in answers[result.case.id].truth.items():
                about = [claim for claim in claims if claim.text == text]
                for key in (kind, "all faults") if kind in FAULTS else (kind,):
                    total[key] += 1
                    named[key] += bool(about)
                    pointed[key] += any(claim.passage == source for claim in about)
        print(f"\n{name}, {len(answers)} answers")
        print("| Citation | Count | Faulted (95% interval) | Its passage named |")
        for kind in filter(total.get, ROWS):
            count, found = total[kind], named[kind]
            low, high = wilson(found, count)
            share = f"{found / count:.1%} ({low:.0%} to {high:.0%})"
            right = f"{pointed[kind] / count:.0%}" if kind in (*FAULTS, "all faults") else ""
            print(f"| {kind} | {count} | {share} | {right} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["resolved", "planted"])
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument(
        "--tuning", action="store_true", help="use the half that rules are chosen on"
    )
    parser.add_argument(
        "--answers", type=int, default=60, help="English answers; 4 times as many Chinese"
    )
    arguments = parser.parse_args()
    if arguments.part == "resolved":
        resolved(arguments.data)
    else:
        keep_readings(MEMO)
        planted(arguments.data, not arguments.tuning, arguments.answers)


if __name__ == "__main__":
    main()
