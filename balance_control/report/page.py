"""A report as one HTML page that needs no script, no other file and no network."""

from __future__ import annotations

from decimal import Decimal

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from balance_control.report.report import Report
from balance_control.visible import pieces
from lz_core.wording import counted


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
    template = html_environment("balance_control.report").get_template("report.html")
    return template.render(report=report)


def figure(value: int | Decimal | str | None) -> str:
    if isinstance(value, int | Decimal):
        return format(Decimal(value), ",f")
    return "none" if value is None else value
