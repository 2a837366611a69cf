"""The line charts, each a whole SVG image."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import cycle
from statistics import median
from typing import Any

from wenlei.report import svg
from wenlei.report.formats import count, percent, plain
from wenlei.report.plot import Axis, Line, Point, panel, percent_axis, round_axis, stroke

Row = Mapping[str, Any]

_SINGLE = (500, 270)
_COMPARISON_WIDTH, _COMPARISON_HEAD = 1020, 62
_BACKGROUND = "#cfd5dd"
# A selector gets its own y axis if its gap to the best accuracy is this many times the median
# gap. On the shared axis it would flatten every other panel.
_OUTLIER_RATIO = 2.5


def precision_svg(curve: Sequence[Row]) -> str:
    """Precision against coverage, from `metrics.precision_curve`."""
    points = [(point["coverage"], point["precision"]) for point in curve]
    axes = percent_axis(0, 1), percent_axis(min(y for _, y in points), 1)
    # With few points the dots show where the data are; a single point draws no line at all.
    tips = [f"confidence ≥ {p['threshold']:.3f}" for p in curve] if len(curve) <= 30 else []
    return _single("Precision", "share of documents answered", axes, Line(points, tips=tips))


def objective_svg(objectives: Sequence[float]) -> str:
    return _by_whole_number("Objective", "round", list(enumerate(objectives, 1)))


def criterion_svg(candidates: Sequence[Row], chosen: int) -> str:
    points = [(candidate["k"], candidate["divergence"]) for candidate in candidates]
    ring = next(((k, divergence) for k, divergence in points if k == chosen), None)
    return _by_whole_number("Divergence between topics, in bits", "k", points, ring)


def _by_whole_number(
    title: str, x_label: str, points: Sequence[Point], ring: Point | None = None
) -> str:
    xs, ys = zip(*points, strict=True)
    axes = round_axis(min(xs), max(xs), least_step=1), round_axis(min(ys), max(ys))
    tips = [f"{x_label} {x}: {plain(y)}" for x, y in points]
    return _single(title, x_label, axes, Line(points, tips=tips), ring)


def _single(
    title: str, x_label: str, axes: tuple[Axis, Axis], line: Line, ring: Point | None = None
) -> str:
    width, height = _SINGLE
    _, y_axis = axes
    # The margin leaves room for long numbers beside the vertical axis.
    margin = max(0, 7 * max(map(len, y_axis.ticks.values())) - 42)
    body = svg.moved(margin, 0, panel((width - margin, height), title, axes, [line], ring))
    caption = svg.text(width / 2 + 17, height + 8, x_label, text_anchor="middle", fill=svg.MUTED)
    return svg.picture(width, height + 20, f"{title} against {x_label}", body + caption)


def comparison_svg(record: Row) -> str:
    """Plot accuracy against the number of features, with a panel for each selector.

    Parameters
    ----------
    record : mapping
        The run record of `compare`, whose `comparison` lists the trials, best first.

    Returns
    -------
    str
        A self-contained SVG image.

    Examples
    --------
    >>> from wenlei.report.charts import comparison_svg
    >>> trial = dict(selector="ig", classifier="bayes", features=500, terms=500, pos=False)
    >>> comparison_svg({"comparison": [{**trial, "accuracy": 0.9}]})
    '<svg ...</svg>'
    """
    trials: Sequence[Row] = record["comparison"]
    title = "Accuracy against the number of features"
    head = svg.text(12, 16, title, font_weight=600, font_size=15)
    if not trials:
        return svg.picture(_COMPARISON_WIDTH, _COMPARISON_HEAD, title, head)
    by_selector: dict[str, list[Row]] = defaultdict(list)
    for trial in trials:
        by_selector[trial["selector"]].append(trial)
    classifiers = sorted({trial["classifier"] for trial in trials})
    colours = dict(zip(classifiers, cycle((svg.BLUE, svg.RED, svg.GREEN, svg.PINK))))
    sizes = sorted({_size(trial) for trial in trials})
    x_axis = Axis(sizes[0], sizes[-1], {size: _short(size) for size in sizes}, logarithmic=True)
    best = max(trials, key=lambda trial: trial["accuracy"])
    envelope = Line(_envelope(trials), _BACKGROUND, width=5)
    worst = {name: min(t["accuracy"] for t in own) for name, own in by_selector.items()}
    cutoff = best["accuracy"] - max(
        _OUTLIER_RATIO * (best["accuracy"] - median(worst.values())), 0.02
    )
    floor = min(accuracy for accuracy in worst.values() if accuracy >= cutoff)

    rows = math.ceil(len(by_selector) / 4)
    columns = math.ceil(len(by_selector) / rows)
    width, height = _COMPARISON_WIDTH // max(columns, 2), 230 if rows > 1 else 300
    parts = [head, _legend(colours, any(trial["pos"] for trial in trials))]
    for index, (name, own) in enumerate(by_selector.items()):
        y_axis = percent_axis(min(floor, worst[name]), best["accuracy"])
        ring = (_size(best), best["accuracy"]) if name == best["selector"] else None
        note = percent(max(trial["accuracy"] for trial in own), 2)
        note += ", own scale" if worst[name] < floor else ""
        # The envelope can fall below this panel's axis, at a size that only an outlier has.
        behind = envelope._replace(points=[(x, y) for x, y in envelope.points if y >= y_axis.low])
        lines = [behind, *_lines(own, colours)]
        drawn = panel((width, height - 12), name, (x_axis, y_axis), lines, ring, note)
        row, column = divmod(index, columns)
        parts.append(svg.moved(column * width, _COMPARISON_HEAD + row * height, drawn))
    return svg.picture(_COMPARISON_WIDTH, _COMPARISON_HEAD + rows * height, title, "".join(parts))


def _size(trial: Row) -> int:
    return max(trial["features"] or trial["terms"], 1)


def _short(size: int) -> str:
    return f"{size / 1000:.4g}k" if size >= 1000 else str(size)


def _envelope(trials: Sequence[Row]) -> list[Point]:
    """The best accuracy at each size."""
    return sorted(dict(sorted((_size(trial), trial["accuracy"]) for trial in trials)).items())


def _lines(trials: Sequence[Row], colours: Mapping[str, str]) -> list[Line]:
    groups: dict[tuple[str, bool], list[Row]] = defaultdict(list)
    for trial in sorted(trials, key=_size):
        groups[trial["classifier"], trial["pos"]].append(trial)
    return [
        Line(
            [(_size(trial), trial["accuracy"]) for trial in group],
            colours[classifier],
            [f"{classifier}, {count(t['terms'])} terms: {t['accuracy']:.2%}" for t in group],
            dashed=pos,
        )
        for (classifier, pos), group in groups.items()
    ]


def _legend(colours: Mapping[str, str], with_pos: bool) -> str:
    sample = [(0.0, 0.0), (24.0, 0.0)]
    entries = {name: Line(sample, colour) for name, colour in colours.items()}
    if with_pos:
        entries["with the part-of-speech filter"] = Line(sample, svg.MUTED, dashed=True)
    entries["best of all at each size"] = Line(sample, _BACKGROUND, width=5)
    parts, x = [], 12.0
    for name, line in entries.items():
        parts.append(svg.moved(x, 42, stroke(line) + svg.text(30, 0, name)))
        x += 54 + 6.4 * len(name)
    return "".join(parts)
