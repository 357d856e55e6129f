"""Load patterns, as Jinja templates: lz's own, and those in a project's folder `patterns`."""

from __future__ import annotations

import posixpath
import traceback
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal, NoReturn

import jinja2
from jinja2 import meta

from lz_core.errors import LzError
from lz_core.names import string_literal
from lz_warehouse.interface import Field, QueryError
from pipelines.models import expressions
from pipelines.project.models import OWN_KEYS

FOLDER = "patterns"
_OURS = Path(__file__).with_name("templates")
_STOPPED = "Stopped: "  # how the messages of a script's own checks begin
_FRAMES = ("base", "macros")
_EXPRESSIONS = ("any_null", "differs", "key_text", "name", "names", "row_text", "same", "shown")


@dataclass(frozen=True, slots=True)
class OwnColumn:
    """A column that the pattern adds."""

    field: Field
    value: str  # GoogleSQL over the row `s`
    is_fixed: bool  # an update leaves it as it is


@dataclass(frozen=True, slots=True)
class Traits:
    """What a template declares. The docs describe each."""

    reads: Literal["rows", "changes"] = "rows"
    key: Sequence[Field] | None = None
    keeps: Literal["all", "key"] = "all"
    undoes: bool = False
    undo_days: int | None = None
    keeps_history: bool = True
    follows_deletes: bool = True
    refers_to: Literal["hubs", "dimensions"] | None = None
    partition_by: str | None = None
    columns: Sequence[OwnColumn] = ()


class Pattern:
    def __init__(self, word: str, project_folder: Path | None) -> None:
        folder = project_folder and project_folder.resolve() / FOLDER
        known = {path.stem for each in (_OURS, folder) if each for path in each.glob("*.sql")}
        if word not in known.difference(_FRAMES):
            listed = ", ".join(sorted({*known, *OWN_KEYS}.difference(_FRAMES)))
            raise LzError(f"there is no pattern {word}; there are {listed}")
        own = tuple(sorted(folder.glob("*.sql"))) if folder else ()
        self.word, self._environment = word, _environment(own)
        # A change to a template of the project's that it uses is a change to the model's logic.
        used = {path for path in own if path.stem in (word, *_FRAMES)}
        if folder and own:
            used.update(self._own_files_used(folder))
        self.revision = [path.read_bytes().hex() for path in sorted(used)]

    def _own_files_used(self, folder: Path) -> list[Path]:
        """Through any number of others. A name that is worked out may be that of any."""
        files = {p.relative_to(folder).as_posix(): p for p in folder.rglob("*") if p.is_file()}
        names = [f"{self.word}.sql"]
        for name in names:
            path = files.get(name) or _OURS / name.removeprefix("lz/")
            with suppress(OSError, UnicodeError, jinja2.TemplateError, RecursionError):
                for each in _templates_named(path.read_text("utf-8-sig")):  # rendering reports
                    found = [posixpath.normpath(each)] if each else list(files)
                    names += (other for other in found if other not in names)
        return [files[name] for name in names if name in files]

    def traits(self, context: Mapping[str, Any]) -> Traits:
        """A template runs before the one that it extends, so the first to declare a thing wins."""
        declared: dict[str, Any] = {}
        columns: dict[str, OwnColumn] = {}

        def declare(**traits: Any) -> None:
            Traits(**traits)  # a misspelled trait fails at the template's line
            declared.update(traits | declared)

        def column(
            name: str, type_: str, description: str, value: str, fixed: bool = False
        ) -> None:
            columns.setdefault(name, OwnColumn(Field(name, type_, True, description), value, fixed))

        self.render({**context, "declare": declare, "column": column, "script": None})
        return Traits(**declared, columns=tuple(columns.values()))

    def render(self, context: Mapping[str, Any]) -> str:
        try:
            sql = self._environment.get_template(f"{self.word}.sql").render(context)
        except (jinja2.TemplateError, TypeError, ValueError, RecursionError, SyntaxError) as error:
            frames = traceback.extract_tb(error.__traceback__)
            places = [
                f"{f.filename}, line {f.lineno}" for f in frames if f.filename.endswith(".sql")
            ]
            cause = "save it as UTF-8" if isinstance(error, UnicodeError) else str(error)
            if isinstance(error, RecursionError | SyntaxError):  # Python's, of what Jinja compiles
                cause = "it is nested too deeply, or uses itself"
            raise LzError(f"{places[-1] if places else f'{self.word}.sql'}: {cause}") from None
        return sql.lstrip()


def failed_check(error: QueryError) -> str:
    """What a script's own check found, if one stopped it. RAISE can carry nothing but text."""
    return error.message.partition(_STOPPED)[2]


@cache
def _templates_named(text: str) -> tuple[str | None, ...]:
    return tuple(meta.find_referenced_templates(_environment(()).parse(text)))


def _refuse(message: str) -> NoReturn:
    raise LzError(message)


@cache
def _environment(own: tuple[Path, ...]) -> jinja2.Environment:
    """By the project's files, since Jinja does not notice a new one that hides a stock one."""
    ours = jinja2.FileSystemLoader(_OURS)
    theirs = jinja2.FileSystemLoader([path.parent for path in own[:1]], encoding="utf-8-sig")
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PrefixLoader({"lz": ours}), theirs, ours]),
        undefined=jinja2.StrictUndefined,
        extensions=["jinja2.ext.do"],
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {name: getattr(expressions, name) for name in _EXPRESSIONS}
    environment.globals |= {"literal": string_literal, "refuse": _refuse, "stopped": _STOPPED}
    environment.globals |= dict.fromkeys(("declare", "column"), lambda *_, **__: None)
    return environment
