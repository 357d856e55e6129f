"""The totals that a source declares in its files' headers and trailers, or in control files."""

from __future__ import annotations

import datetime as dt
import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import reduce
from operator import add
from pathlib import Path

from landing_zone.drop_folder import NotReadyError, fits
from landing_zone.formats.blocks import undecodable
from landing_zone.formats.control_records import (
    FINGERPRINTS,
    ControlLine,
    Template,
    TemplateMismatchError,
)
from landing_zone.formats.reading import named_reader, reader_class
from landing_zone.request import Declared
from lz_core.errors import DataError, LzError
from lz_core.layouts import RecordLayout

LARGEST_CONTROL_FILE = 16 << 20
_OF_A_FILE = {"file", *FINGERPRINTS}


@dataclass(frozen=True, slots=True)
class Declarations:
    """A template for each line that declares something."""

    header: tuple[Template, ...] = ()
    trailer: tuple[Template, ...] = ()
    control: tuple[Template, ...] = ()

    def __post_init__(self) -> None:
        for template in (*self.header, *self.trailer):
            if wrong := sorted(template.kinds & _OF_A_FILE):
                raise LzError(f"{template.text!r}: only a control file can give {{{wrong[0]}}}")

    @classmethod
    def of(
        cls, header: Sequence[str], trailer: Sequence[str], control: Sequence[str]
    ) -> Declarations:
        return cls(*(tuple(map(Template, texts)) for texts in (header, trailer, control)))

    def set_aside(self, layout: RecordLayout) -> RecordLayout:
        """The layout, in which the header and trailer records are not data."""
        if (self.header or self.trailer) and not reader_class(layout).has_lines:
            raise LzError(
                f"the format {layout.format.kind} has no header or trailer lines: "
                "declare its totals in a control file"
            )
        return replace(layout, header_lines=len(self.header), trailer_lines=len(self.trailer))

    def read(
        self,
        layouts: Mapping[Path, RecordLayout],
        controls: Mapping[Path, Path],
        day: dt.date,
        pattern: str = "*",
    ) -> tuple[Declared, ...]:
        """The totals of all the files together, from each party that declares any.

        `controls` gives each data file's control file. Of the other files that a control file
        lists, those that fit `pattern` are awaited.
        """
        stated: dict[str, list[Declared]] = defaultdict(list)
        for path, layout in layouts.items():
            for by, statements in self._edges(path, layout, day):
                stated[by].append(_declared(by, statements, path))
        for control in dict.fromkeys(controls.values()):
            paths = [path for path in layouts if controls[path] == control]
            statements = list(self._control_statements(control, layouts[paths[0]], day))
            for by, declared in _of_files(control, statements, paths, pattern):
                stated[by].append(declared)
        totals = (reduce(add, each) for each in stated.values())
        return tuple(each for each in totals if each.rows is not None or each.sums)

    def _edges(
        self, path: Path, layout: RecordLayout, day: dt.date
    ) -> Iterator[tuple[str, list[ControlLine]]]:
        if not (self.header or self.trailer):
            return
        try:
            with path.open("rb") as stream:
                first, last = named_reader(stream, layout, path.name).control_lines()
        except DataError as error:
            raise DataError(f"{path}: {error}") from None
        edges = ("header", self.header, first), ("trailer", self.trailer, last)
        for by, templates, lines in edges:
            try:
                if len(lines) < len(templates):
                    raise DataError("the file is too short to have one")
                pairs = zip(templates, lines, strict=True)
                yield by, [template.read(line, day, layout.spelling) for template, line in pairs]
            except DataError as error:
                is_missing = by == "trailer" and isinstance(error, TemplateMismatchError)
                doubt = "; is the file cut off?" * is_missing
                raise DataError(f"{path}, {by}: {error}{doubt}") from None

    def _control_statements(
        self, control: Path, layout: RecordLayout, day: dt.date
    ) -> Iterator[ControlLine]:
        lines = _lines(control, layout.encoding)
        for template in self.control:
            found = [(n, line) for n, line in enumerate(lines, 1) if template.fits(line, day)]
            if not found:
                raise DataError(f"{control}: no line has the form {template.text!r}")
            for number, line in found:
                try:
                    yield template.read(line, day, layout.spelling)
                except DataError as error:
                    raise DataError(f"{control}, line {number}: {error}") from None


def _lines(control: Path, encoding: str) -> list[str]:
    if control.stat().st_size > LARGEST_CONTROL_FILE:
        raise DataError(f"{control} is over {LARGEST_CONTROL_FILE >> 20} MiB: is it a data file?")
    try:
        text = control.read_text(encoding).removeprefix("\N{BYTE ORDER MARK}")
    except UnicodeError:
        raise DataError(f"{control}: {undecodable(encoding)}") from None
    return text.splitlines()


def _of_files(
    control: Path, statements: Sequence[ControlLine], paths: Sequence[Path], pattern: str
) -> Iterator[tuple[str, Declared]]:
    """What a control file says of its files together, and of each one that it names."""
    together = [each for each in statements if each.file is None]
    if any(each.fingerprints for each in together) and len(paths) > 1:
        raise LzError(f"{control} speaks of {len(paths)} files, so its template needs {{file}}")
    _check_fingerprints(control, together, paths[0])
    if together:
        yield "together", _declared("control file", together, control)
    named: dict[str, list[ControlLine]] = defaultdict(list)
    for each in statements:
        if each.file is not None:
            named[each.file.lower()].append(each)
    if not named:
        return
    present = {path.name.lower() for path in paths}
    for name, (first, *_) in named.items():
        if name not in present and fits(name, pattern):
            raise NotReadyError(f"{control} lists {first.file}, which has not arrived")
    for path in paths:
        if not (own := named.get(path.name.lower())):
            raise DataError(f"{control} does not list {path.name}")
        _check_fingerprints(control, own, path)
        yield "each", _declared("control file" + "'s list" * bool(together), own, control)


def _check_fingerprints(control: Path, statements: Sequence[ControlLine], path: Path) -> None:
    for kind, declared in (pair for each in statements for pair in each.fingerprints.items()):
        if kind == "bytes":
            found = str(path.stat().st_size)
        else:
            with path.open("rb") as stream:
                found = hashlib.file_digest(stream, kind).hexdigest()
        if found != declared:
            raise DataError(f"{path} has {kind} {found}, but {control.name} declares {declared}")


def _declared(by: str, statements: Sequence[ControlLine], path: Path) -> Declared:
    counts = {each.rows for each in statements if each.rows is not None}
    figures = dict.fromkeys(pair for each in statements for pair in each.sums.items())
    sums: dict[str, Decimal] = dict(iter(figures))
    if len(counts) > 1 or len(sums) < len(figures):
        raise DataError(f"{path}: the {by} gives two different figures for one total")
    return Declared(by, min(counts, default=None), tuple(sums.items()))
