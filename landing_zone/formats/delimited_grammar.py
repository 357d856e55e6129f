"""The one definition of a delimited record: where it ends, and what its fields are."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import cache

import numpy as np

from landing_zone.formats.blocks import Cut, Integers, cut_lines
from lz_core.errors import LzError
from lz_core.layouts import Delimited, Quoting, Trim

CARRIAGE_RETURN = ord("\r")


class MalformedRecordError(ValueError):
    pass


class Grammar:
    def __init__(self, form: Delimited) -> None:
        self.form = form
        self.delimiter = form.delimiter or ","
        self.line_end = form.line_end or "\n"
        between, end = re.escape(self.delimiter), re.escape(self.line_end)
        trims = form.trim is not Trim.NONE and form.trim_character not in self.delimiter
        padding = f"(?:{re.escape(form.trim_character)})*+" if trims else ""
        opening = "(?!)" if form.quoting is Quoting.NONE else padding + re.escape(form.open_quote)
        stop = "" if form.quoted_newlines else end
        self._escape = form.quote_escape or form.close_quote
        escapable = f"{re.escape(form.close_quote)}|{re.escape(self._escape)}"
        self._escapable = re.compile(escapable)
        self._escaped = re.compile(f"{re.escape(self._escape)}({escapable})")
        inside = _run(form.close_quote, self._escape, stop, escapes_itself=True)
        bare = _run(self.delimiter, form.delimiter_escape, end)
        field = (
            f"(?>{opening}({inside}){re.escape(form.close_quote)}{padding}|(?!{opening})({bare}))"
        )
        self._field = re.compile(rf"{field}(?:({between})|\Z)")
        self.whole_record = re.compile(rf"(?:{field}{between})*+{field}(?:\r*{end}|\r*\Z|{end})")
        self.open_record = re.compile(rf"(?:{field}{between})*+{opening}{inside}\Z")

    def fields(self, record: str) -> list[str | None]:
        """The values of one record that has no line end."""
        form = self.form
        quoted = form.quoting is not Quoting.NONE and form.open_quote in record
        if not quoted and not form.delimiter_escape:
            return [self._bare_value(text) for text in record.split(self.delimiter)]
        values: list[str | None] = []
        position = 0
        while match := self._field.match(record, position):
            inside, bare, more = match.groups()
            values.append(self._bare_value(bare) if inside is None else self._quoted_value(inside))
            if not more:
                return values
            position = match.end()
        raise MalformedRecordError(
            f"the quote that opens field {len(values) + 1} is not closed where the field ends"
        )

    def _quoted_value(self, text: str) -> str:
        return self._escaped.sub(r"\1", text) if self._escape in text else text

    def quoted(self, value: str) -> str:
        inside = self._escapable.sub(lambda mark: self._escape + mark[0], value)
        return self.form.open_quote + inside + self.form.close_quote

    def _bare_value(self, text: str) -> str | None:
        form = self.form
        if form.delimiter_escape:
            text = text.replace(form.delimiter_escape + self.delimiter, self.delimiter)
        if form.trim in (Trim.LEADING, Trim.BOTH):
            text = text.lstrip(form.trim_character)
        if form.trim in (Trim.TRAILING, Trim.BOTH):
            text = text.rstrip(form.trim_character)
        if text and form.quoting is Quoting.ALWAYS:
            raise MalformedRecordError("a field is not quoted, and this layout quotes every field")
        return None if not text and form.empty_is_null else text


def _run(mark: str, escape: str | None, stop: str, escapes_itself: bool = False) -> str:
    """A pattern for the text up to the first `mark` that is not escaped."""
    special = re.escape("".join({mark[0], (escape or mark)[0]}))
    escaped = f"{re.escape(escape + mark)}|" if escape else ""
    if escape and escapes_itself and escape != mark:
        escaped += f"{re.escape(escape * 2)}|"
    other = f"[^{stop}]" if stop else r"[\s\S]"
    return f"(?:[^{special}{stop}]++|{escaped}(?!{re.escape(mark)}){other})*+"


grammar = cache(Grammar)


def is_plain(form: Delimited) -> bool:
    """Whether the format is one that any CSV parser reads."""
    marks = (form.delimiter or "", form.open_quote)
    return (
        all(len(mark) == 1 and mark.isascii() and mark != "\0" for mark in marks)
        and form.open_quote == form.close_quote
        and form.quote_escape in (None, form.close_quote)
        and form.delimiter_escape is None
        and form.quoting is not Quoting.ALWAYS
        and form.trim is Trim.NONE
    )


def cut_delimited(form: Delimited, encoding: str, data: bytes, at_end: bool) -> Cut:
    lines = cut_lines(data, at_end, (form.line_end or "\n").encode())
    if form.quoting is Quoting.NONE or not len(lines.ends):
        return lines
    on_bytes = _on_bytes(form, encoding)
    if on_bytes.open_quote.encode("latin-1") not in data:
        return lines
    if not form.quoted_newlines:
        return replace(lines, regular=False)
    if is_plain(form):
        text = np.frombuffer(data, np.uint8, int(lines.ends[-1]))
        quotes = np.flatnonzero(text == ord(form.open_quote))
        if _are_regular(quotes, text, form) and not (at_end and len(quotes) % 2):
            outside = np.searchsorted(quotes, lines.ends) % 2 == 0
            return Cut(lines.ends[outside], lines.lines[outside])
    ends = _record_ends(grammar(on_bytes), data[: lines.ends[-1]].decode("latin-1"), at_end)
    return Cut(ends, np.searchsorted(lines.ends, ends) + 1, regular=False)


def _are_regular(quotes: Integers, text: np.ndarray, form: Delimited) -> bool:
    """Whether quote marks stand only at the edges of fields, so that counting them is enough."""
    edge = np.zeros(256, bool)
    edge[[ord(form.delimiter or ","), ord(form.open_quote), ord(form.line_end or "\n")]] = True
    opening, closing = quotes[::2], quotes[1::2]
    # At either end of the text, clipping reads the quote mark itself, which is an edge.
    after = text.take(closing + 1, mode="clip")
    crlf = (after == CARRIAGE_RETURN) & (text.take(closing + 2, mode="clip") == ord("\n"))
    return bool(edge[text.take(opening - 1, mode="clip")].all() and (edge[after] | crlf).all())


def _record_ends(rules: Grammar, text: str, at_end: bool) -> Integers:
    """A malformed record is taken to be one line, so that it does not swallow good ones."""
    ends, position, never_closes = [], 0, False
    while position < len(text):
        match = None if never_closes else rules.whole_record.match(text, position)
        if match is None and not never_closes and rules.open_record.match(text, position):
            if not at_end:
                break
            never_closes = True
        position = match.end() if match else text.find(rules.line_end, position) + 1 or len(text)
        ends.append(position)
    return np.array(ends, np.int64)


@cache
def _on_bytes(form: Delimited, encoding: str) -> Delimited:
    """The format for text in which each byte of the file is one character."""

    def spelled(mark: str) -> str:
        try:
            return mark.encode(encoding).decode("latin-1")
        except UnicodeEncodeError:
            raise LzError(f"the encoding {encoding} has no {mark!r}") from None

    return replace(
        form,
        delimiter=form.delimiter and spelled(form.delimiter),
        open_quote=spelled(form.open_quote),
        close_quote=spelled(form.close_quote),
        quote_escape=form.quote_escape and spelled(form.quote_escape),
        delimiter_escape=form.delimiter_escape and spelled(form.delimiter_escape),
        trim_character=spelled(form.trim_character),
    )
