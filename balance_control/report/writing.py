"""Write a report in the format that its file name asks for."""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path

from balance_control.report.chain import Link, Stage
from balance_control.report.data import Json, comparison_json, figure_text, standing_json
from balance_control.report.findings import findings_csv
from balance_control.report.junit import junit_xml
from balance_control.report.page import html_page
from balance_control.report.report import Report
from lz_core.errors import LzError

JSON_FORMAT_VERSION = 1


def write_report(path: Path, report: Report) -> None:
    text = report_writer(path)(report)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(errors="backslashreplace"))


def report_writer(path: Path) -> Callable[[Report], str]:
    match path.suffix.lower():
        case ".html" | ".htm":
            return html_page
        case ".json":
            return lambda report: json.dumps(report_json(report), indent=2) + "\n"
        case ".xml":
            return junit_xml
        case ".csv":
            # Without the byte order mark, Excel misreads UTF-8.
            return lambda report: "\ufeff" + findings_csv(report)
    raise LzError(f"{path}: a report's name ends in .html, .json, .xml (JUnit) or .csv")


def report_json(report: Report) -> Json:
    return {
        "format_version": JSON_FORMAT_VERSION,
        "title": report.title,
        "passed": report.passed,
        "outcome": report.outcome,
        "verdict": report.verdict,
        "uncompared": list(report.uncompared),
        "notes": list(report.notes),
        "comparisons": list(map(comparison_json, report.comparisons)),
        "steps": [
            {"kind": s.kind, "name": s.name, "status": s.status, "message": report.message(s)}
            for s in report.steps
        ],
        "chain": [_link(report, stage, link) for stage in report.chain for link in stage.links],
        "tables": list(map(standing_json, report.standings)),
        "waves": [
            {"wave": name, "ready": all(each.is_ready for each in tables)}
            for name, tables in report.waves.items()
        ],
    }


def _link(report: Report, stage: Stage, link: Link) -> Json:
    figures = map(figure_text, report.figures(link))
    return {
        "kind": stage.kind,
        "name": stage.name,
        "total": link.title,
        **dict(zip(("source", "landed", "loaded", "teradata"), figures, strict=True)),
        "balanced": link.is_balanced,
    }
