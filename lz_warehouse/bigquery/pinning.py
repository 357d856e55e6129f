"""The pinning of CURRENT_DATE, for which BigQuery has no setting.

A script gets the date as a literal. A stored view or routine must keep CURRENT_DATE, so the
session reads a pinned copy of it, which holds the literal, and drops the copy when it ends.
"""

from __future__ import annotations

import datetime as dt
import re
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from lz_core.names import RESERVED, TableName, identifier, string_literal
from lz_core.script_text import Definition, Edit, ScriptText, on_one_line
from lz_warehouse.bigquery.fields import routine_kind, routine_tail, view_tail
from lz_warehouse.bigquery.jobs import Finished, Jobs
from lz_warehouse.bigquery.metadata import Metadata
from lz_warehouse.interface import NotSupportedError

COPIES_DATASET = "lz"
_TODAY = "CURRENT_DATE"
_MENTION = re.compile(rf"\b{_TODAY}\b", re.IGNORECASE)
_EVALUATED = ("SELECT", "INSERT", "UPDATE", "DELETE", "MERGE", "CREATE_TABLE_AS_SELECT")
_BEFORE_TABLE = ("FROM", "JOIN", "USING", ",", "(")

Key = tuple[TableName, bool]  # the name, and whether it is a routine's


@dataclass(frozen=True, slots=True)
class _Stored:
    kind: str
    tail: ScriptText  # its DDL after the name
    dated_defaults: frozenset[str] = frozenset()  # a table's columns, in capitals


class PinnedDate:
    """The date that one session takes for today, and the pinned copies that it has made."""

    def __init__(self, day: dt.date, jobs: Jobs, metadata: Metadata) -> None:
        self._day, self._jobs, self._metadata = day, jobs, metadata
        self._stored: dict[Key, _Stored | None] = {}
        self._copies: dict[Key, tuple[str, str]] = {}  # kind and name

    def pinned(self, script: ScriptText) -> str:
        edits: list[Edit] = []
        definitions = {each.first: each for each in script.definitions()}
        is_dynamic = script.is_dynamic
        index, table = 0, None
        while index < len(script.tokens):
            if definition := definitions.get(index):
                is_lasting = not definition.is_temporary
                index, table = definition.name, definition if is_lasting else None
                if is_lasting and definition.kind != "TABLE":
                    edits += self._follow(script, definition)
                    index = definition.last
                elif is_lasting:
                    self._note_table(script, definition)
            elif script.word(index) == _TODAY:
                last = script.closing(index + 1) if script.word(index + 1) == "(" else index
                if script.word(index - 1) != "DEFAULT":  # GROUP BY takes no literal
                    edits.append((*script.span(index, last), f"DATE{self._day.timetuple()[:3]}"))
                elif not (table and index <= table.last):
                    edits.append((*script.span(index, last), f"DATE '{self._day}'"))
                index = last
            elif script.tokens[index].kind == "string":
                edits += self._dynamic(script, index) if is_dynamic else ()
            elif script.word(index) in ("INSERT", "MERGE"):
                if missing := self._missing_default(script, index):
                    raise self._refusal(script, index, *missing)
            elif (key := self._key(script, index)) and self._needs_copy(key):
                edits.append((*script.span(index, index), self._reference(script, index, key)))
            index += 1
        return script.edited(edits)

    def check_dynamic(self, sent: str, finished: Finished) -> None:
        """A statement that is put together at run time can be read only once it has run."""
        ran = (each.query for each in finished.successes if each.statement_type in _EVALUATED)
        for text in dict.fromkeys(text for text in ran if text not in sent):
            script = ScriptText(text)
            if self._reads_the_date(script, frozenset()) or self._takes_a_dated_default(script):
                raise NotSupportedError(
                    f"BigQuery has taken today, not {self._day}, for CURRENT_DATE in a statement "
                    f"that EXECUTE IMMEDIATE put together (job {finished.job.job_id}): undo what "
                    "the script wrote, and write that statement out, or pass the date with USING"
                )

    def _takes_a_dated_default(self, script: ScriptText) -> bool:
        return any(self._missing_default(script, at) for at in script.places("INSERT", "MERGE"))

    def drop_pinned_copies(self) -> None:
        if drops := [f"DROP {kind} IF EXISTS {name}" for kind, name in self._copies.values()]:
            self._jobs.query(";\n".join(drops)).check()

    @cached_property
    def _datasets(self) -> set[str]:
        return set(self._metadata.datasets())

    def _name(self, script: ScriptText, index: int) -> TableName | None:
        return script.object_at(index, self._jobs.settings.project)

    def _key(self, script: ScriptText, index: int) -> Key | None:
        before, name = script.word(index - 1), self._name(script, index)
        is_routine = script.word(index + 1) == "(" and before not in (
            "INTO",
            "INSERT",
            "REFERENCES",
        )
        if name is None or not (is_routine or before in _BEFORE_TABLE):
            return None
        is_field = "." in str(name.dataset) and before in ",(" and "`" not in script.word(index)
        return None if is_field and not is_routine else (name, is_routine)

    def _find(self, key: Key) -> _Stored | None:
        if key not in self._stored:
            dataset = str(key[0].dataset)
            may_exist = "." in dataset or dataset in self._datasets
            self._stored[key] = self._read(*key) if may_exist else None
        return self._stored[key]

    def _read(self, name: TableName, is_routine: bool) -> _Stored | None:
        if is_routine:
            routine = self._metadata.routine(name)
            if routine is None or routine.language not in (None, "SQL"):
                return None
            return _Stored(routine_kind(routine), ScriptText(routine_tail(routine)))
        table = self._metadata.table(name)
        if table is None or table.view_query:
            return table and _Stored("VIEW", ScriptText(view_tail(table)))
        dated = (f for f in table.schema if _MENTION.search(f.default_value_expression or ""))
        return _Stored("TABLE", ScriptText(""), frozenset(f.name.upper() for f in dated))

    def _needs_copy(self, key: Key, seen: frozenset[Key] = frozenset()) -> bool:
        if key in self._copies:
            return True
        stored = None if key in seen else self._find(key)
        return stored is not None and self._reads_the_date(stored.tail, seen | {key})

    def _reads_the_date(self, text: ScriptText, seen: frozenset[Key]) -> bool:
        keys = (self._key(text, index) for index in range(len(text.tokens)))
        literals = (each.contents for each in text.tokens if each.kind == "string")
        if list(text.places(_TODAY)):
            return True
        if text.is_dynamic and any(self._reads_the_date(ScriptText(s), seen) for s in literals):
            return True
        return any(self._needs_copy(key, seen) for key in keys if key)

    def _reference(self, script: ScriptText, index: int, key: Key) -> str:
        following = script.word(index + 1)
        has_alias = following == "AS" or (following not in RESERVED and following[:1].isalpha())
        has_alias = has_alias or following[:1] in ("`", "_")
        alias = "" if key[1] or has_alias else f" AS {identifier(key[0].name)}"
        return self._pinned_copy(key) + alias

    def _pinned_copy(self, key: Key, kind: str = "") -> str:
        if key not in self._copies:
            stored = self._find(key)
            if stored and "." in str(key[0].dataset) and _names_no_project(stored.tail):
                raise NotSupportedError(
                    f"{key[0]} reads CURRENT_DATE, which can be pinned in another project only "
                    "if it names its tables with their project"
                )
            name = f"{COPIES_DATASET}.pinned_{self._day:%Y%m%d}_{uuid.uuid4().hex[:12]}"
            self._metadata.ensure_dataset(COPIES_DATASET)
            self._copies[key] = (stored.kind if stored else kind), name
            if stored:
                self._jobs.query(self._copy_ddl(key, stored)).check()
        return self._copies[key][1]

    def _copy_ddl(self, key: Key, stored: _Stored) -> str:
        return f"CREATE OR REPLACE {stored.kind} {self._copies[key][1]} {self.pinned(stored.tail)}"

    def _follow(self, script: ScriptText, definition: Definition) -> Iterator[Edit]:
        """What a script does to a view or routine, it must then do to the pinned copy."""
        name = self._name(script, definition.name)
        if name is None or definition.kind == "SCHEMA" or "MATERIALIZED" in definition.modifiers:
            return
        key, end = (name, definition.kind != "VIEW"), script.tokens[definition.last].end
        kind = f"{'TABLE ' * ('TABLE' in definition.modifiers)}{definition.kind}"
        if definition.verb == "DROP" and key in self._copies:
            yield end, end, f"; DROP {kind} IF EXISTS {self._copies[key][1]}"
        if definition.verb != "CREATE" or ("IF" in definition.modifiers and self._find(key)):
            return
        tail = on_one_line(script.tokens[definition.name + 1 : definition.last + 1])
        stored = _Stored(kind, ScriptText(tail))
        # The script may never get here, so the copy starts out as what is stored now.
        if self._needs_copy(key) or self._reads_the_date(stored.tail, frozenset([key])):
            self._pinned_copy(key, kind)
            yield end, end, f"; {self._copy_ddl(key, stored)}"
        self._stored[key] = stored

    def _note_table(self, script: ScriptText, definition: Definition) -> None:
        name, dated = self._name(script, definition.name), set()
        if name is None or definition.verb != "CREATE" or script.word(definition.name + 1) != "(":
            return
        index = column = definition.name + 2
        while index < definition.last:
            if script.word(index) == ",":
                column = index + 1
            elif script.word(index) == _TODAY and script.word(index - 1) == "DEFAULT":
                dated.add(script.word(column).strip("`"))
            index = (script.closing(index) if script.word(index) == "(" else index) + 1
        if dated:
            self._stored[name, False] = _Stored("TABLE", ScriptText(""), frozenset(dated))

    def _missing_default(self, script: ScriptText, start: int) -> tuple[str, str] | None:
        """With the advice. Converted INSERTs name every column that has a default."""
        at = start + 1 + (script.word(start + 1) == "INTO")
        name = self._name(script, at) if at < len(script.tokens) else None
        stored = self._find((name, False)) if name else None
        if not (stored and stored.dated_defaults):
            return None
        words = [script.word(index) for index in range(at, script.statement_end(at) + 1)]
        lists = [at + 1, *(at + n + 1 for n, word in enumerate(words) if word == "INSERT")]
        for opening in lists:
            if script.word(opening) == "(" and script.word(opening + 1) not in ("SELECT", "WITH"):
                named = {script.word(i).strip("`") for i in range(opening, script.closing(opening))}
                if not stored.dated_defaults <= named:
                    return f"a DEFAULT of {name}", "name that column"
        return (f"a DEFAULT of {name}", "give its value") if "DEFAULT" in words else None

    def _dynamic(self, script: ScriptText, index: int) -> Iterator[Edit]:
        """A literal that is a whole statement can be pinned. A piece of one might define a view."""
        inner = ScriptText(script.tokens[index].contents)
        if not self._reads_the_date(inner, frozenset()):
            return
        is_whole = script.word(index - 1) == "IMMEDIATE"
        is_whole = is_whole and script.word(index + 1) in ("", ";", "INTO", "USING")
        if not is_whole or any(each.kind != "TABLE" for each in inner.definitions()):
            raise self._refusal(script, index, "EXECUTE IMMEDIATE", "pass the date with USING")
        yield *script.span(index, index), string_literal(self.pinned(inner))

    def _refusal(self, script: ScriptText, index: int, what: str, advice: str) -> Exception:
        return NotSupportedError(
            f"BigQuery would take today, not {self._day}, for CURRENT_DATE in {what}: {advice}",
            script.line(index),
        )


def _names_no_project(text: ScriptText) -> bool:
    """Such a name would mean another table in a pinned copy."""
    after = (at + 1 for at in text.places("FROM", "JOIN", "INTO", "UPDATE", "MERGE", "CALL"))
    return any(len(text.tokens[at].parts) == 2 for at in after if at < len(text.tokens))
