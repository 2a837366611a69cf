"""One panel of lines on a pair of axes."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from wenlei.report import svg

_LEFT, _RIGHT, _TOP, _BOTTOM = 52, 18, 30, 26
_DIGIT_WIDTH = 6.5

Point = tuple[float, float]


class Axis(NamedTuple):
    low: float
    high: float
    ticks: dict[float, str]
    logarithmic: bool = False

    def fraction(self, value: float) -> float:
        """How far along the axis a value lies, from 0 to 1."""
        scale = math.log if self.logarithmic else float
        span = scale(self.high) - scale(self.low)
        return (scale(value) - scale(self.low)) / span if span else 0.5


class Line(NamedTuple):
    """A polyline. If it has `tips`, each point gets a marker with that tooltip."""

    points: Sequence[Point]
    colour: str = svg.BLUE
    tips: Sequence[str] = ()
    dashed: bool = False
    width: float = 1.8


def round_axis(low: float, high: float, least_step: float = 1e-9, percent: bool = False) -> Axis:
    """An axis over the range, widened to round numbers, with at most nine ticks."""
    rough = max((high - low) / 7 or abs(high) / 100 or 1, least_step)
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough * 0.999)
    last = math.ceil(high / step - 1e-9)
    first = math.floor(low / step + 1e-9)
    if first == last:
        first, last = (first - 1, last) if first else (0, 1)
    digits = max(0, -math.floor(math.log10(step * (100 if percent else 1)) + 1e-9))
    style = f",.{digits}{'%' if percent else 'f'}"
    ticks = {index * step: format(index * step, style) for index in range(first, last + 1)}
    return Axis(first * step, last * step, ticks)


def percent_axis(low: float, high: float) -> Axis:
    return round_axis(low, high, least_step=0.001, percent=True)


def stroke(line: Line) -> str:
    """A line whose points are in pixels."""
    path = svg.element(
        "polyline",
        points=" ".join(f"{x:.1f},{y:.1f}" for x, y in line.points),
        fill="none",
        stroke=line.colour,
        stroke_width=line.width,
        stroke_linejoin="round",
        stroke_dasharray="5 3" if line.dashed else "none",
    )
    fill = "#fff" if line.dashed else line.colour
    return path + "".join(
        svg.element("circle", tip=tip, cx=x, cy=y, r=2.6, fill=fill, stroke=line.colour)
        for (x, y), tip in zip(line.points, line.tips, strict=False)
    )


def panel(
    size: tuple[int, int],
    title: str,
    axes: tuple[Axis, Axis],
    lines: Sequence[Line],
    ring: Point | None = None,
    note: str = "",
) -> str:
    """Lines on axes, with `title` at the top left, `note` at the top right, and a point ringed."""
    x_axis, y_axis = axes
    right, bottom = size[0] - _RIGHT, size[1] - _BOTTOM

    def place(x: float, y: float) -> Point:
        return _LEFT + x_axis.fraction(x) * (right - _LEFT), bottom - y_axis.fraction(y) * (
            bottom - _TOP
        )

    parts = [svg.text(_LEFT, 12, title, font_weight=600, font_size=13)]
    if note:
        parts.append(svg.text(right, 12, note, text_anchor="end", fill=svg.MUTED, font_size=11))
    for value, label in y_axis.ticks.items():
        _, y = place(x_axis.low, value)
        parts.append(svg.line(_LEFT, y, right, y, svg.GRID))
        parts.append(svg.text(_LEFT - 7, y, label, text_anchor="end", fill=svg.MUTED, font_size=11))
    last_label_end = -math.inf
    for value, label in x_axis.ticks.items():
        x, _ = place(value, y_axis.low)
        parts.append(svg.line(x, bottom, x, bottom + 4, svg.MUTED))
        half = len(label) * _DIGIT_WIDTH / 2
        if x - half > last_label_end:
            parts.append(
                svg.text(x, bottom + 14, label, text_anchor="middle", fill=svg.MUTED, font_size=11)
            )
            last_label_end = x + half + 3
    parts += [stroke(line._replace(points=[place(*p) for p in line.points])) for line in lines]
    if ring:
        x, y = place(*ring)
        parts.append(svg.element("circle", cx=x, cy=y, r=6.5, fill="none", stroke=svg.INK))
    return "".join(parts)
