"""Write a report in the format that its file name asks for."""

from __future__ import annotations

import datetime as dt
import json
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from xml.etree import ElementTree

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from balance_control.findings import findings_csv
from balance_control.report.data import report_json
from balance_control.report.report import Report
from balance_control.visible import pieces, printable
from lz_core.errors import LzError
from lz_core.wording import counted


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
            return lambda report: "\ufeff" + findings_csv(report.findings())
    raise LzError(f"{path}: a report's name ends in .html, .json, .xml (JUnit) or .csv")


def junit_xml(report: Report) -> str:
    suites = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(suites, "testsuite", name=printable(report.title))
    for found in report.comparisons:
        case = _case(suite, f"comparison.{found.level}", found.name, found.business_date)
        lines = (
            " ".join(
                f"{name}={value!r}" for name, value in row._asdict().items() if value is not None
            )
            for row in found.findings()
        )
        details = ElementTree.SubElement(case, "system-out" if found.equal else "failure")
        details.text = "\n".join([found.summary, *lines])
        if not found.equal:
            details.set("message", found.summary)
    for step in report.steps:
        case = _case(suite, step.kind.value, step.name, step.business_date)
        if not step.status.is_good:
            ElementTree.SubElement(case, "failure", message=printable(report.message(step)))
    for stage in report.broken_feeds:
        message = "the warehouse does not show the totals that landed"
        ElementTree.SubElement(_case(suite, "chain", stage.name, None), "failure", message=message)
    for each in report.standings if report.is_gate else ():
        case = _case(suite, "cutover", each.gate.table, None)
        if not each.is_ready:
            ElementTree.SubElement(case, "failure", message=printable(each.summary))
    counts = {"tests": len(suite), "failures": len(suite.findall("*/failure")), "errors": 0}
    for element in (suites, suite):
        element.attrib.update({name: str(count) for name, count in counts.items()})
    ElementTree.indent(suites)
    return ElementTree.tostring(suites, "unicode", xml_declaration=True) + "\n"


def _case(
    suite: ElementTree.Element, kind: str, name: str, day: dt.date | None
) -> ElementTree.Element:
    title = printable(f"{name} {day}" if day else name)
    return ElementTree.SubElement(suite, "testcase", classname=f"lz.{kind}", name=title)


def html_environment(package: str) -> Environment:
    """For the templates of that package, which may use the report's own and its filters."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("balance_control.report")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(figure=figure, counted=counted, pieces=pieces)
    return environment


def html_page(report: Report) -> str:
    """One page that needs no script, no other file and no network."""
    template = html_environment("balance_control.report").get_template("report.html")
    return template.render(report=report)


def figure(value: int | Decimal | str | None) -> str:
    if isinstance(value, int | Decimal):
        return format(Decimal(value), ",f")
    return "none" if value is None else value
