"""Write a profile's files: a page that needs no script and no network, JSON, and schemas."""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path

from balance_control.report.writing import html_environment
from lz_core.errors import LzError
from pipelines.profiling import drawing
from pipelines.profiling.data import Json, percentage


def report_writer(path: Path) -> Callable[[Json], str]:
    match path.suffix.lower():
        case ".html" | ".htm":
            return _html_page
        case ".json":
            return lambda report: json.dumps(report, indent=2) + "\n"
    raise LzError(f"{path}: a profile's name ends in .html or .json")


def write_report(path: Path, report: Json) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(report_writer(path)(report), encoding="utf-8")


def write_schemas(folder: Path, report: Json) -> list[Path]:
    """One that differs from the file that is there is refused, since people edit these."""
    texts = {folder / f"{t['name']}.sql": t["suggested_schema"].encode() for t in report["tables"]}
    for path, text in texts.items():
        if path.exists() and path.read_bytes() != text:
            raise LzError(f"{path} exists, and holds something else: remove it first")
    folder.mkdir(parents=True, exist_ok=True)
    for path, text in texts.items():
        path.write_bytes(text)
    return list(texts)


def _html_page(report: Json) -> str:
    environment = html_environment("pipelines.profiling")
    environment.filters.update(of=percentage, label=drawing.label)
    return environment.get_template("profile.html").render(
        report=report,
        drawing=drawing.draw_joins(report),
        sizes=(drawing.BOX_WIDTH, drawing.HEAD),
    )
