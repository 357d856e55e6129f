"""Lay joined tables out in columns, each to the left of those that it refers to."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean

from pipelines.assessment.drawing import bend
from pipelines.profiling.data import Json

BOX_WIDTH, HEAD, ROW = 220, 30, 22
_GAP, _MARGIN, _LANE = 130, 44, 10
_LABEL_LENGTH = 28


@dataclass(frozen=True, slots=True)
class Box:
    x: int
    y: int
    number: int  # of its table in the report
    name: str
    columns: list[str]

    @property
    def height(self) -> int:
        return HEAD + ROW * len(self.columns) + 4

    def level_of(self, column: str) -> int:
        return self.y + HEAD + ROW * self.columns.index(column) + ROW // 2


@dataclass(frozen=True, slots=True)
class Drawing:
    width: int
    height: int
    boxes: list[Box]
    curves: list[tuple[str, Json]]  # each with its join


def draw_joins(report: Json) -> Drawing:
    places = {
        f"{table['name']}.{column['name']}": (number, column["name"])
        for number, table in enumerate(report["tables"])
        for column in table["columns"]
    }
    links = [(places[join["from"]], places[join["to"]]) for join in report["joins"]]
    joined = {end for link in links for end in link}
    parents: dict[int, set[int]] = {number: set() for number, _ in sorted(joined)}
    for (child, _), (parent, _) in links:
        parents[child].add(parent)
    layers, boxes = _layers(parents, [t["rows"] for t in report["tables"]]), dict[int, Box]()

    def level(table: int) -> float:
        return fmean([box.y for n, box in boxes.items() if table in parents[n]] or [0])

    top = _LANE * (1 + sum(abs(layers[a] - layers[b]) > 1 for (a, _), (b, _) in links))
    for layer in sorted(set(layers.values())):
        y = top
        for table in sorted((n for n in parents if layers[n] == layer), key=level):
            columns = [end[1] for end in places.values() if end[0] == table and end in joined]
            x = _MARGIN + layer * (BOX_WIDTH + _GAP)
            boxes[table] = Box(x, y, table, report["tables"][table]["name"], columns)
            y += boxes[table].height + ROW
    lanes = list(range(_LANE // 2, top - _LANE, _LANE))
    curves = [
        _curve(boxes[a], source, boxes[b], target, lanes) for (a, source), (b, target) in links
    ]
    return Drawing(
        max((box.x + BOX_WIDTH + _MARGIN for box in boxes.values()), default=0),
        max((box.y + box.height + 2 for box in boxes.values()), default=0),
        list(boxes.values()),
        list(zip(curves, report["joins"], strict=True)),
    )


def label(name: str) -> str:
    return name if len(name) <= _LABEL_LENGTH else f"…{name[1 - _LABEL_LENGTH :]}"


def _layers(parents: dict[int, set[int]], rows: list[int]) -> dict[int, int]:
    """A circle of joins is broken at its largest table."""
    layers: dict[int, int] = defaultdict(int)
    waiting = set(parents)
    while waiting:
        table = min(
            waiting, key=lambda t: (any(t in parents[n] for n in waiting - {t}), -rows[t], t)
        )
        waiting.remove(table)
        layers.setdefault(table, 0)
        for parent in parents[table] & waiting:
            layers[parent] = max(layers[parent], layers[table] + 1)
    return layers


def _curve(start: Box, source: str, end: Box, target: str, lanes: list[int]) -> str:
    """One that passes a column of boxes runs above them, in a lane of its own."""
    y1, y2, way = start.level_of(source), end.level_of(target), 1 if start.x < end.x else -1
    if start.x == end.x:
        x = start.x - _MARGIN
        return f"M{start.x} {y1}C{x} {y1} {x} {y2} {start.x} {y2}"
    x1, x2 = start.x + BOX_WIDTH * (way > 0), end.x + BOX_WIDTH * (way < 0)
    if abs(x2 - x1) == _GAP:
        return f"M{x1} {y1}{bend(x1, y1, x2, y2)}"
    lane, up, down = lanes.pop(), x1 + way * _GAP, x2 - way * _GAP
    return f"M{x1} {y1}{bend(x1, y1, up, lane)}H{down}{bend(down, lane, x2, y2)}"
