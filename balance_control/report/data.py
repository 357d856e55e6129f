"""Results as JSON. Counts are numbers; users' values and sums are strings or null."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict

from balance_control.compare.results import (
    Absorbed,
    ColumnDifference,
    Comparison,
    Example,
    Groups,
    RowCounts,
    Total,
    UnmatchedRow,
)
from balance_control.cutover import Standing
from balance_control.report.chain import Link, Stage
from balance_control.report.report import Report
from balance_control.visible import figure_text

JSON_FORMAT_VERSION = 1
Json = dict[str, object]


def comparison_json(found: Comparison) -> Json:
    return {
        "equal": found.equal,
        "rows": found.rows and _rows(found.rows),
        "columns": [_column(column, found.keys) for column in found.columns],
        "name": found.name,
        "left": found.left,
        "right": found.right,
        "business_date": found.business_date and found.business_date.isoformat(),
        "summary": found.summary,
        "level": found.level,
        "proven": found.proven,
        "keys": found.keys,
        "ignored": found.ignored,
        "filters": found.filters,
        "schema": [
            {
                "column": each.column,
                "difference": each.issue,
                "left": each.left,
                "right": each.right,
            }
            for each in found.schema
        ],
        "totals": list(map(_total, found.totals)),
        "groups": found.groups and _groups(found.groups),
        "slices": found.slices and asdict(found.slices),
        "written_at": list(map(asdict, found.writers)),
        "unmatchable": list(map(asdict, found.unmatchable)),
        "row_causes": {"duplicate_count": found.rows.duplicate_count} if found.rows else {},
        "only_left": [_unmatched(row, found.compared) for row in found.only_left],
        "only_right": [_unmatched(row, found.compared) for row in found.only_right],
        "tolerances": [_absorbed(each, found.keys) for each in found.absorbed],
        "notes": found.notes,
    }


def standing_json(found: Standing) -> Json:
    return {
        "table": found.gate.table,
        "wave": found.gate.wave,
        "terms": found.gate.terms,
        "ready": found.is_ready,
        "consecutive": len(found.run),
        "required": found.gate.days,
        "waived": found.waived,
        "obstacle": found.obstacle,
        "coverage": found.coverage and {"covered": found.coverage[0], "rows": found.coverage[1]},
        "days": [{"date": str(d.date), "state": d.state, "detail": d.detail} for d in found.days],
        "waivers": [
            {
                **asdict(each),
                "expires": str(each.expires),
                "dates": list(map(str, each.dates)),
                "expired": each.expires < found.judged_on,
            }
            for each in found.gate.waivers
        ],
        "baselines": [
            {"date": str(each.business_date), "record": each.message} for each in found.baselines
        ],
    }


def _rows(rows: RowCounts) -> Json:
    return {
        "left": rows.left,
        "right": rows.right,
        "only_left": rows.only_left,
        "only_right": rows.only_right,
        "changed": rows.changed,
    }


def _column(column: ColumnDifference, keys: Sequence[str]) -> Json:
    return {
        "name": column.name,
        "changed": column.changed,
        "causes": {each.cause.value: each.count for each in column.causes},
        "written_at": list(map(asdict, column.writers)),
        "examples": [
            {**_example(example, keys), "cause": each.cause}
            for each in column.causes
            for example in each.examples
        ],
    }


def _example(example: Example, keys: Sequence[str]) -> Json:
    key = dict(zip(keys, example.key, strict=True))
    return {"key": key, "left": example.left, "right": example.right}


def _total(total: Total) -> Json:
    return {
        "measure": total.measure,
        "column": total.column,
        "left": figure_text(total.left),
        "right": figure_text(total.right),
        "equal": total.equal,
    }


def _groups(groups: Groups) -> Json:
    examples = [
        {
            "group": dict(zip(groups.columns, each.group, strict=True)),
            "totals": list(map(_total, each.totals)),
        }
        for each in groups.examples
    ]
    return {"count": groups.count, "different": groups.different, "examples": examples}


def _unmatched(row: UnmatchedRow, names: Sequence[str]) -> Json:
    values = dict(zip(names, row.values, strict=True))
    return {"row": values, "copies": row.copies, "duplicate": row.is_duplicate}


def _absorbed(absorbed: Absorbed, keys: Sequence[str]) -> Json:
    return {
        "column": absorbed.column,
        "rule": absorbed.rule,
        "absorbed": absorbed.count,
        "largest": absorbed.largest,
        "net": absorbed.net,
        "examples": [_example(example, keys) for example in absorbed.examples],
    }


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
