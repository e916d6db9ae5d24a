"""Draw a comparison as an SVG: a panel for each metric, and then quality against cost."""

import math
from collections.abc import Iterator, Sequence
from importlib.resources import files
from textwrap import wrap
from typing import NamedTuple
from unicodedata import east_asian_width

from jinja2 import Environment

from pytest_rageval.reports.describe import won_lost
from pytest_rageval.text.counting import number, plural
from pytest_rageval.text.normalize import one_line
from pytest_rageval.tools.compare import wording
from pytest_rageval.tools.compare.decision import BETTER, WORSE, Decision
from pytest_rageval.tools.compare.spending import Frontier

_MARGIN, _ROW, _PLOT, _FIGURES = 20, 22, 360, 350
_SCATTER, _LABEL = 200, 15
# About how wide a narrow character is, since nothing here can measure text.
_CHARACTER = 7.5
_MARKS = {BETTER: "▲ ", WORSE: "▼ "}


class ChartRow(NamedTuple):
    variant: str
    value: float
    span: tuple[float, float]
    figure: str
    detail: str = ""
    result: str = ""


class Panel(NamedTuple):
    title: str
    remark: str
    # The heading of the rows' details.
    detail: str
    rows: list[ChartRow]
    # The variants that have no figure. They get a line of text, and no dot.
    unmeasured: Sequence[str] = ()

    @property
    def ticks(self) -> list[float]:
        return _ticks([end for row in self.rows for end in (row.value, *row.span)])


class Dot(NamedTuple):
    variant: str
    x: float
    y: float
    label_y: float
    is_unbeaten: bool


class Scatter(NamedTuple):
    """Quality against cost, in pixels from the plot's top left corner."""

    title: str
    dots: list[Dot]
    # Each tick's place and value.
    across: list[tuple[float, float]]
    up: list[tuple[float, float]]


def render(decision: Decision) -> str:
    """Work out where the headlines and the panels go, and fill in the template."""
    left = _MARGIN + round(max(_width(one_line(name, 60)) for name in decision.variants)) + 28
    width = left + _PLOT + _FIGURES + _MARGIN
    verdict = one_line(wording.verdict(decision), 400)
    method = one_line(wording.method(decision), 400)
    y, headlines, panels = _MARGIN - 6, [], []
    for text, style, scale in ((verdict, "title", 1.4), (method, "faint", 0.95)):
        for line in wrap(text, int((width - 2 * _MARGIN) * len(text) / _width(text) / scale)):
            y += _ROW
            headlines.append((y, style, line))
    for panel in _panels(decision):
        top = y + 36
        bottom = top + _ROW * (len(panel.rows) + len(panel.unmeasured)) + 10
        panels.append((top, bottom, panel))
        y = bottom + 15
    scatter, scatter_top = decision.frontier and _scatter(decision.frontier), y + 36
    if scatter:
        y = scatter_top + _ROW + _SCATTER + 15
    source = files(__package__).joinpath("chart.svg.jinja").read_text(encoding="utf-8")
    environment = Environment(autoescape=True, trim_blocks=True, keep_trailing_newline=True)
    sizes = {"margin": _MARGIN, "row_height": _ROW, "plot": _PLOT, "left": left}
    sizes |= {"width": width, "height": y + _MARGIN}
    sizes |= {"scatter_top": scatter_top, "scatter_height": _SCATTER}
    return environment.from_string(source).render(
        sizes, verdict=verdict, headlines=headlines, panels=panels, scatter=scatter, marks=_MARKS
    )


def _panels(decision: Decision) -> Iterator[Panel]:
    for scores, differences in decision.shown:
        metric, rows = scores.criterion.metric, []
        for name in scores.values:
            if (value := scores.value(name)) is None:
                continue
            span = scores.interval(name) or (value, value)
            row = ChartRow(one_line(name, 60), value, span, number(value))
            if found := differences.get(name):
                row = row._replace(detail=won_lost(found.paired), result=found.result)
            rows.append(row)
        remark = f"{plural(len(scores.cases), 'case')}, with 95% intervals"
        remark += "" if metric.higher_is_better else "; lower is better"
        if rows:
            absent = [one_line(name, 60) for name in decision.variants if name not in scores.values]
            yield Panel(one_line(scores.criterion.id, 40), remark, "won/lost", rows, absent)
    rows = []
    for name, (median, slow) in decision.latencies.items():
        span = (median * 1000, slow * 1000)
        figures = map(wording.duration, (median, slow))
        rows.append(ChartRow(one_line(name, 60), span[0], span, *figures))
    if rows:
        yield Panel("latency", "milliseconds, from p50 to p95", "p95", rows)


def _scatter(frontier: Frontier) -> Scatter:
    qualities, costs = map(_ticks, zip(*frontier.points.values(), strict=True))

    def x(cost: float) -> float:
        return round(_PLOT * (cost - costs[0]) / (costs[-1] - costs[0]), 1)

    def y(quality: float) -> float:
        return round(_SCATTER * (qualities[-1] - quality) / (qualities[-1] - qualities[0]), 1)

    dots, unbeaten = list[Dot](), frontier.unbeaten
    points = frontier.points.values()
    # The unbeaten come first, from the cheapest, so that theirs are the names that find room.
    for name in dict.fromkeys([*unbeaten, *frontier.points]):
        point, label = frontier.points[name], one_line(name, 45)
        left, top = x(point.cost), y(point.quality)
        taken = [d.label_y for d in dots if -_width(label) < left - d.x < _width(d.variant)]
        taken += [y(p.quality) for p in points if 0 < x(p.cost) - left < _width(label) + _LABEL]
        places = (top + _LABEL * lines for lines in (0, 1, -1))
        free = [at for at in places if all(abs(at - other) >= _LABEL - 4 for other in taken)]
        dots.append(Dot(label if free else "", left, top, (free or [top])[0], name in unbeaten))
    title = f"{one_line(frontier.quality.id, 40)} against {frontier.cost.id}"
    return Scatter(title, dots, [(x(t), t) for t in costs], [(y(t), t) for t in qualities])


def _ticks(values: Sequence[float]) -> list[float]:
    """A few round numbers that span all the values."""
    low, high = min(values), max(values)
    rough = (round(high - low, 12) or abs(high) or 1) / 5
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * size for size in (1, 2, 5, 10) if power * size >= rough)
    start, end = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    return [index * step for index in range(start, max(end, start + 1) + 1)]


def _width(text: str) -> float:
    return _CHARACTER * sum(1 + (east_asian_width(character) in "WF") for character in text)
