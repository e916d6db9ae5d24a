"""The embedded judge beside a plain float32 cross-encoder over every claim and passage."""

import time
from collections.abc import Callable
from pathlib import Path
from random import Random

from judge_data import LABELLED, Row, labelled
from sklearn.metrics import roc_auc_score

from pytest_rageval.config.local_judge import LocalJudgeConfig
from pytest_rageval.judges.local.scoring import Scorer
from pytest_rageval.judges.models import load_cross_encoder
from pytest_rageval.model import Question
from pytest_rageval.text.claims import split_claims

SETTINGS = LocalJudgeConfig(kind="local", device="cpu")
# CiteCheck's rows are one claim and one passage, so more of them cost little.
ROWS_FACTOR = {"citecheck-zh": 3}


def print_speed(data: Path, sample: int) -> None:
    """Each row is judged one way and then the other, so that both meet the same load."""
    scorer = Scorer(SETTINGS)

    def embedded(row: Row) -> float:
        question = Question("faithfulness", row.query, (), row.answer, tuple(row.contexts))
        return scorer.verdict(question).value

    ways = {"plain": _plain, "embedded": embedded}
    for way in ways.values():
        way(Row("", "", ["Loading the model is not timed."], "Nor is its first call.", True, ""))
    print("| Sample | Plain, wall / CPU s | Embedded | Speed-up | AUROC, plain / embedded |")
    print("|---|---|---|---|---|")
    everything = []
    for name in LABELLED:
        rows = _balanced(labelled(data, name), sample * ROWS_FACTOR.get(name, 1))
        results = [(row, *(_timed(way, row) for way in ways.values())) for row in rows]
        _print_line(name, results)
        everything += results
    _print_line("all", everything)


def _plain(row: Row) -> float:
    """The mean over claims of the best passage's entailment, with the library's defaults."""
    encoder = load_cross_encoder(SETTINGS.model, SETTINGS.device)
    pairs = [(context, claim) for claim in split_claims(row.answer) for context in row.contexts]
    chances = encoder.predict(pairs, apply_softmax=True, show_progress_bar=False)
    entailed = chances[:, encoder.model.config.label2id["entailment"]]
    return float(entailed.reshape(-1, len(row.contexts)).max(axis=1).mean())


def _balanced(rows: list[Row], count: int) -> list[Row]:
    rows = [row for row in rows if row.held_out and row.contexts and split_claims(row.answer)]
    Random(0).shuffle(rows)
    return [
        row
        for label in (True, False)
        for row in [row for row in rows if row.faithful == label][: count // 2]
    ]


def _timed(way: Callable[[Row], float], row: Row) -> tuple[float, float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    value = way(row)
    return value, time.perf_counter() - wall, time.process_time() - cpu


def _print_line(name: str, results: list[tuple]) -> None:
    rows, *ways = zip(*results, strict=True)
    values, walls, cpus = ([[timed[i] for timed in way] for way in ways] for i in range(3))
    wall, cpu = list(map(sum, walls)), list(map(sum, cpus))
    aurocs = [roc_auc_score([row.faithful for row in rows], scores) for scores in values]
    print(
        f"| {name}, {len(rows)} rows | {wall[0]:.0f} / {cpu[0]:.0f} | {wall[1]:.1f} / {cpu[1]:.1f} "
        f"| {wall[0] / wall[1]:.1f} / {cpu[0] / cpu[1]:.1f} | {aurocs[0]:.2f} / {aurocs[1]:.2f} |",
        flush=True,
    )
