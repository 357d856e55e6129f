"""Lay the waves out as columns of boxes, with a curve for each dependency."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from statistics import fmean
from typing import Any

MOST_WAVES = 40
MOST_BOXES = 14  # in a wave; the last then stands for all the other jobs
BOX_WIDTH, BOX_HEIGHT = 166, 24
_COLUMN, _ROW, _TOP = 208, 32, 54
_LABEL_LENGTH = 23


@dataclass(frozen=True, slots=True)
class Box:
    x: int
    y: int
    label: str
    job: str | None
    wave: int


@dataclass(frozen=True, slots=True)
class Drawing:
    width: int
    height: int
    columns: list[int]  # where each wave's starts
    boxes: list[Box]
    curves: list[str]


def draw_waves(waves: Sequence[Mapping[str, Any]], files: Mapping[str, Any]) -> Drawing:
    """A crowded wave shows the jobs that hold up, or are needed by, most others."""
    uses = Counter(other for file in files.values() for other in file["needs"])
    placed: dict[str, Box] = {}
    boxes: list[Box] = []

    def height_of_inputs(job: str) -> float:
        return fmean([placed[other].y for other in files[job]["needs"] if other in placed] or [0])

    for column, wave in enumerate(waves[:MOST_WAVES]):
        jobs = sorted(wave["jobs"], key=lambda job: (-files[job]["holds_up"], -uses[job]))
        count = len(jobs) if len(jobs) <= MOST_BOXES else MOST_BOXES - 1
        x, number, others = 1 + column * _COLUMN, wave["number"], jobs[count:]
        for row, job in enumerate(sorted(jobs[:count], key=height_of_inputs)):
            placed[job] = Box(x, _TOP + row * _ROW, _label(job), job, number)
            boxes.append(placed[job])
        if others:
            boxes.append(Box(x, _TOP + count * _ROW, f"{len(others):,} more jobs", None, number))
            placed |= dict.fromkeys(others, boxes[-1])
    pairs = ((placed[a], placed[b]) for b in placed for a in files[b]["needs"] if a in placed)
    alike = (pair for pair in dict.fromkeys(pairs) if bool(pair[0].job) == bool(pair[1].job))
    curves = [_curve(start, end) for start, end in alike if start.x < end.x]
    width = max((box.x + BOX_WIDTH + 1 for box in boxes), default=0)
    height = max((box.y + _ROW for box in boxes), default=0)
    return Drawing(width, height, sorted({box.x for box in boxes}), boxes, curves)


def _label(job: str) -> str:
    name = PurePosixPath(job).name
    half = _LABEL_LENGTH // 2
    return name if len(name) <= _LABEL_LENGTH else f"{name[:half]}…{name[-half:]}"


def _curve(start: Box, end: Box) -> str:
    """One that skips a wave runs between the rows, so as not to seem to touch their boxes."""
    x1, x2, gap = start.x + BOX_WIDTH, end.x, _COLUMN - BOX_WIDTH
    y1, y2 = start.y + BOX_HEIGHT // 2, end.y + BOX_HEIGHT // 2
    if x2 - x1 == gap:
        return f"M{x1} {y1}{bend(x1, y1, x2, y2)}"
    lane = start.y + (BOX_HEIGHT + _ROW) // 2
    return f"M{x1} {y1}{bend(x1, y1, x1 + gap, lane)}H{x2 - gap}{bend(x2 - gap, lane, x2, y2)}"


def bend(x1: int, y1: int, x2: int, y2: int) -> str:
    """An SVG curve that leaves and arrives level."""
    middle = (x1 + x2) // 2
    return f"C{middle} {y1} {middle} {y2} {x2} {y2}"
