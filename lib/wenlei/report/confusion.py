"""The confusion heat map, and which classes and pairs are the most confused."""

import math
from collections.abc import Mapping, Sequence
from typing import Any
from unicodedata import east_asian_width

from wenlei.report import svg
from wenlei.report.formats import count, percent

Metrics = Mapping[str, Any]

NO_ANSWER = "(no answer)"
_GRID_WIDTH, _LARGEST_CELL, _SMALLEST_CELL, _SMALLEST_NUMBERED_CELL = 900, 46, 9, 22
_LABEL_EMS = 10


def confused_pairs(metrics: Metrics) -> list[dict[str, Any]]:
    """The cells off the diagonal, largest first. Abstentions are left out."""
    wrong = [c for c in metrics["confusion"] if c["prediction"] not in (None, c["label"])]
    return sorted(wrong, key=lambda cell: -cell["count"])


def most_confused(metrics: Metrics, limit: int) -> list[str]:
    """Both classes of each of the largest confusions, so that the map shows those cells."""
    labels: dict[str, None] = {}
    for cell in confused_pairs(metrics):
        labels |= dict.fromkeys((cell["label"], cell["prediction"]))
        if len(labels) >= limit:
            break
    weakest = sorted(metrics["per_class"], key=lambda row: row["f1"])
    return list(labels | dict.fromkeys(row["label"] for row in weakest))[:limit]


def heat_map_svg(metrics: Metrics, labels: Sequence[str]) -> str:
    """True classes down and predictions across, shaded by the share of the true class."""
    rows = {label: index for index, label in enumerate(labels)}
    columns: dict[str | None, int] = dict(rows.items())
    if metrics["unanswered"]:
        columns[None] = len(rows)
    side = min(max(_GRID_WIDTH // len(columns), _SMALLEST_CELL), _LARGEST_CELL)
    font = min(side - 1, 13)
    names = {label: NO_ANSWER if label is None else label for label in columns}
    short_names = {label: _shortened(name) for label, name in names.items()}
    longest = math.ceil(font * min(max(map(_ems, names.values())), _LABEL_EMS))
    upright = longest > side - 4
    left, top = longest + 34, (longest if upright else font) + 32
    width, height = side * len(columns), side * len(rows)

    parts = [
        svg.text(width / 2, 8 - top, "Predicted", text_anchor="middle", fill=svg.MUTED),
        _rotated(
            8 - left, height / 2, svg.text(0, 0, "True", text_anchor="middle", fill=svg.MUTED)
        ),
        *_grid(len(columns), len(rows), side),
    ]
    for label, index in columns.items():
        middle, short, name = (index + 0.5) * side, short_names[label], names[label]
        if label is not None:
            parts.append(svg.text(-7, middle, short, name, text_anchor="end", font_size=font))
        if upright:
            parts.append(_rotated(middle, -7, svg.text(0, 0, short, name, font_size=font)))
        else:
            parts.append(svg.text(middle, -13, short, name, text_anchor="middle", font_size=font))
    support = {row["label"]: row["support"] for row in metrics["per_class"]}
    for cell in metrics["confusion"]:
        label, prediction = cell["label"], cell["prediction"]
        if label in rows and prediction in columns:
            share = cell["count"] / support[label]
            pair = f"{short_names[label]} → {short_names[prediction]}"
            corner = columns[prediction] * side, rows[label] * side
            parts.append(_cell(cell, share, pair, corner, side))
    inside = svg.moved(left, top, "".join(parts))
    return svg.picture(left + width + 8, top + height + 2, "Confusion matrix", inside)


def _cell(
    cell: Mapping[str, Any], share: float, pair: str, corner: tuple[int, int], side: int
) -> str:
    x, y = corner
    right = cell["label"] == cell["prediction"]
    colour = svg.BLUE if right else svg.MUTED if cell["prediction"] is None else svg.RED
    # Errors are small shares of their row. The square root keeps them visible beside the diagonal.
    opacity = 0.1 + 0.9 * (share if right else math.sqrt(share))
    tip = f"{pair}: {count(cell['count'])} ({percent(share)})"
    box = svg.element(
        "rect", tip=tip, x=x, y=y, width=side, height=side, fill=colour, opacity=opacity
    )
    if side < _SMALLEST_NUMBERED_CELL:
        return box
    number = str(cell["count"])
    return box + svg.text(
        x + side / 2,
        y + side / 2,
        number,
        text_anchor="middle",
        font_size=min(13, side * 1.4 / max(len(number), 3)),
        fill="#fff" if opacity > 0.7 else svg.INK,
        pointer_events="none",
    )


def _grid(columns: int, rows: int, side: int) -> list[str]:
    width, height = columns * side, rows * side
    down = [svg.line(x, 0, x, height, svg.GRID) for x in range(0, width + 1, side)]
    return down + [svg.line(0, y, width, y, svg.GRID) for y in range(0, height + 1, side)]


def _rotated(x: float, y: float, inside: str) -> str:
    return svg.moved(x, y, svg.element("g", inside, transform="rotate(-90)"))


def _shortened(label: str) -> str:
    """A label that fits the margin. The middle is cut, as a hierarchy's labels start alike."""
    if _ems(label) <= _LABEL_EMS:
        return label
    keep = max(n for n in range(1, _LABEL_EMS) if _ems(label[:n] + label[-n:]) <= _LABEL_EMS - 1)
    return f"{label[:keep]}…{label[-keep:]}"


def _ems(text: str) -> float:
    """The approximate width of a text, in multiples of the font size."""
    return sum(1 if east_asian_width(c) in "WFA" else 0.75 if c.isupper() else 0.6 for c in text)
