"""The annotations by which Typer knows a command's options and arguments."""

from __future__ import annotations

import datetime as dt
from functools import partial
from typing import Annotated, Any

import typer


def option(kind: Any, metavar: str | None, help_text: str, *names: str, **more: Any) -> Any:
    """The annotation of an option whose value has the type `kind`."""
    return Annotated[kind | None, typer.Option(*names, metavar=metavar, help=help_text, **more)]


def argument(kind: Any, metavar: str, help_text: str | None = None) -> Any:
    return Annotated[kind | None, typer.Argument(metavar=metavar, help=help_text)]


def date_option(help_text: str, *names: str) -> Any:
    return option(dt.date, "YYYY-MM-DD", help_text, *names, parser=parse_date)


def as_mapping(annotation: Any, hint: str) -> Any:
    """The same repeated NAME=VALUE option or argument, which `command` passes as a mapping."""
    return Annotated[annotation, partial(parse_assignments, option=hint)]


def parse_date(text: str) -> dt.date:
    try:
        return dt.date.fromisoformat(text)
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not a date; write it as YYYY-MM-DD") from None


def parse_assignments(texts: list[str] | None, option: str) -> dict[str, str]:
    """Read repeated NAME=VALUE options."""
    assignments = {}
    for text in texts or ():
        name, equals, value = text.partition("=")
        if not name or not equals:
            raise typer.BadParameter(f"{text!r} is not NAME=VALUE", param_hint=option)
        assignments[name] = value
    return assignments


DATE = date_option("The business date.", "--date")
