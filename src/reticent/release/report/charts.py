"""Lay a chart out as SVG shapes. The template writes them, so labels are escaped as all text is."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from reticent.core.findings import Chart

WIDTH, HEIGHT = 420, 230
_LEFT, _RIGHT, _TOP, _BOTTOM = 58, 14, 8, 38
_LETTER, _LONGEST_LABEL, _BAR = 6.2, 24, 8

Scale = Callable[[float], float]


@dataclass(frozen=True)
class Shape:
    """An SVG path. ``series`` picks its colour."""

    role: str
    path: str
    series: int = 0


@dataclass(frozen=True)
class Label:
    text: str
    x: float
    y: float
    anchor: str = "middle"
    turned: bool = False


@dataclass
class Drawing:
    height: float
    width: float = WIDTH
    shapes: list[Shape] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)

    def add(self, role: str, points: Sequence[tuple[float, float]], series: int = 0) -> None:
        steps = [f"{x:.1f} {y:.1f}" for x, y in points if math.isfinite(x + y)]
        if steps:
            self.shapes.append(Shape(role, "M" + "L".join(steps), series))


def draw(chart: Chart) -> Drawing:
    named = any(isinstance(x, str) for x in chart.x)
    return _sideways(chart) if chart.kind == "bars" and named else _upright(chart, named)


def _sideways(chart: Chart) -> Drawing:
    """Named bars lie on their sides, so that the names stay level."""
    names = [_clipped(str(name)) for name in chart.x]
    left, step = 12 + _LETTER * max(map(len, names)), _BAR * len(chart.series) + 7
    floor = _TOP + step * len(names)
    drawing = Drawing(floor + _BOTTOM)
    ticks = _ticks([0, *_figures(chart)])
    across = _scale(ticks[0], ticks[-1], left, WIDTH - _RIGHT)
    for tick in ticks:
        drawing.add("rule", [(across(tick), _TOP), (across(tick), floor)])
        drawing.labels.append(Label(_spelled(tick), across(tick), floor + 14))
    drawing.labels.append(Label(chart.y_label, (left + WIDTH) / 2, floor + 32))
    middles = [_TOP + step * (n + 0.5) for n in range(len(names))]
    drawing.labels += [
        Label(n, left - 6, y + 4, "end") for n, y in zip(names, middles, strict=True)
    ]
    for role, points, series in _bars(chart, middles, _BAR, across):
        drawing.add(role, [(value, place) for place, value in points], series)
    return drawing


def _upright(chart: Chart, named: bool) -> Drawing:
    drawing, floor = Drawing(HEIGHT), HEIGHT - _BOTTOM
    ticks = _ticks([0, *_figures(chart)])
    up = _scale(ticks[0], ticks[-1], floor, _TOP)
    for tick in ticks:
        drawing.add("rule", [(_LEFT, up(tick)), (WIDTH - _RIGHT, up(tick))])
        drawing.labels.append(Label(_spelled(tick), _LEFT - 6, up(tick) + 4, "end"))
    drawing.labels.append(Label(chart.y_label, 11, floor / 2, turned=True))
    drawing.labels.append(Label(chart.x_label, (_LEFT + WIDTH) / 2, floor + 32))

    xs = [float(x) for x in (range(len(chart.x)) if named else chart.x)] or [0.0]
    room = (WIDTH - _LEFT - _RIGHT) / len(xs)
    margin = room / 2 if chart.kind == "bars" else 10
    across = _scale(min(xs), max(xs), _LEFT + margin, WIDTH - _RIGHT - margin)
    marks = [(x, _spelled(x)) for x in _ticks(xs) if min(xs) <= x <= max(xs)]
    if named:
        marks = [(x, _clipped(str(name))) for x, name in zip(xs, chart.x, strict=True)]
        marks = marks[:: math.ceil(_LETTER * max(len(name) + 1 for _, name in marks) / room)]
    drawing.labels += [Label(name, across(x), floor + 14) for x, name in marks]

    places = [across(x) for x in xs]
    if chart.kind == "bars":
        shapes = _bars(chart, places, 0.8 * room / max(len(chart.series), 1), up)
    else:
        shapes = _lines(chart, places, up)
    for shape in shapes:
        drawing.add(*shape)
    return drawing


_Shapes = Iterator[tuple[str, list[tuple[float, float]], int]]


def _bars(chart: Chart, places: Sequence[float], width: float, up: Scale) -> _Shapes:
    for series, (name, values) in enumerate(chart.series.items()):
        starts = [place + width * (series - len(chart.series) / 2) for place in places]
        for start, value in zip(starts, values, strict=False):
            corners = [(start, 0), (start, value), (start + width, value), (start + width, 0)]
            yield "bar", [(place, up(height)) for place, height in corners], series
        for start, *ends in zip(starts, *chart.bands.get(name, ((), ())), strict=False):
            yield "whisker", [(start + width / 2, up(end)) for end in ends], series


def _lines(chart: Chart, places: Sequence[float], up: Scale) -> _Shapes:
    def trace(values: Sequence[float]) -> list[tuple[float, float]]:
        return [(place, up(value)) for place, value in zip(places, values, strict=False)]

    for series, (name, values) in enumerate(chart.series.items()):
        low, high = chart.bands.get(name, ((), ()))
        yield "band", trace(low) + trace(high)[::-1], series
        yield "line", trace(values), series
        if len(places) <= 25:
            yield from (("dot", [point, point], series) for point in trace(values))


def _figures(chart: Chart) -> list[float]:
    lists = [*chart.series.values(), *(side for band in chart.bands.values() for side in band)]
    return [figure for figures in lists for figure in figures if math.isfinite(figure)]


def _ticks(figures: Sequence[float]) -> list[float]:
    """Round numbers that span the figures."""
    low, high = min(figures), max(figures)
    rough = (high - low) / 5 or 1
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * times for times in (1, 2, 5, 10, 20) if power * times >= rough)
    first = math.floor(low / step)
    return [step * n for n in range(first, max(math.ceil(high / step), first + 1) + 1)]


def _scale(low: float, high: float, start: float, end: float) -> Scale:
    return lambda value: start + (end - start) * (value - low) / (high - low or 1)


def _spelled(number: float) -> str:
    for size, suffix in [(1e9, "bn"), (1e6, "M"), (1e3, "k")]:
        if abs(number) >= max(size, 1e4):
            return f"{number / size:g}{suffix}"
    return f"{number:g}"


def _clipped(name: str) -> str:
    return name if len(name) <= _LONGEST_LABEL else name[: _LONGEST_LABEL - 1] + "…"
