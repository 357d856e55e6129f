"""Dynamic SQL whose text is known, but for some values and names.

With only values missing it becomes an ordinary statement. With names missing it is translated
around them, and stays an EXECUTE IMMEDIATE.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce

from sqlglot import exp

from converters.findings import UntranslatableError
from converters.googlesql.layout import indent
from converters.googlesql.tree import Code, Node, Prose, When
from converters.job import Statement
from converters.lexing.tokens import COMMENT
from converters.routine_codes import RoutineCode
from converters.routines import status
from converters.routines import syntax as st
from converters.routines.constant_propagation import Template
from converters.routines.scope import RoutineScope
from converters.session import Parameter
from converters.sql.grammar.nodes import Call, Operation, TypeConversion
from converters.sql.sources import Output
from converters.sql.support import called_in
from converters.sql.values import Precedence, Value
from converters.statements.codes import error_text
from converters.statements.session_statements import raising
from lz_core.names import TableName, dataset_name, string_literal
from lz_core.schema import Column
from lz_core.types import TEXT

Finish = Callable[[list[Node]], list[Node]]
Convert = Callable[[Statement, RoutineScope, Finish], list[Node]]

_GAP = "\x00"  # stands for a value in the text
_NAME_PART = rf'(?:[\w$#{_GAP}]+|"[^"]*")'
_PIECES = re.compile(
    rf"""(?P<comment>{COMMENT})
      | (?:\b(?P<type>DATE|TIMESTAMP|TIME)\s*)? '(?P<text>(?:[^']|'')*)'
      | (?P<name>{_NAME_PART}(?:\s*\.\s*{_NAME_PART})*)
      | (?P<marker>\?)""".replace("$#", r"$\#"),
    re.DOTALL | re.IGNORECASE | re.VERBOSE,
)
_TYPED = {"DATE": "DATE FORMAT 'YYYY-MM-DD'", "TIME": "TIME(6)", "TIMESTAMP": "TIMESTAMP(6)"}
_BEFORE_POSITION = re.compile(r"\b(?:TOP|SAMPLE|BY(?:\s*\w+(?:\s+\w+)?\s*,)*)\s*\Z", re.IGNORECASE)
_NAME_SLOT = re.compile(r"\$\{lz_(\d+)\}")
_GUARD = re.compile(r"IF (.*) THEN\n((?:  [A-Z][^\n]*;\n)+)END IF", re.DOTALL)
_NO_TEXT = (5526, "The text of a dynamic statement is NULL, or not one that was converted.")


def each_text(
    step: st.Step, text: exp.Expr, using: Sequence[exp.Expr], place: RoutineScope, convert: Convert
) -> list[Node]:
    """The statement for each text that it can have, under a test of which one it has."""
    templates, actual = place.conversion.texts.get(step, []), place.value(text)
    if not templates or not all(map(_starts_with_a_word, templates)):
        raise _unknown("this statement's text is built or read at run time", place)
    arms = [_converted(template, using, place, convert) for template in templates]
    if len(templates) == 1:
        check = Code(
            f"ASSERT {actual.within(Precedence.SUM)} IS NOT NULL AS {error_text(*_NO_TEXT)}"
        )
        is_fixed = isinstance(text, exp.Literal)
        return arms[0] if is_fixed else [check, *arms[0]]
    nodes: tuple[Node, ...] = (raising(*_NO_TEXT),)
    for template, arm in reversed(list(zip(templates, arms, strict=True))):
        test = f"RTRIM({actual}) = RTRIM({_text_of(template, place)})"
        nodes = (When(test, tuple(arm), nodes),)
    return [*nodes]


def _converted(
    template: Template, using: Sequence[exp.Expr], place: RoutineScope, convert: Convert
) -> list[Node]:
    bound, session = _Bound(template, using, place), place.conversion.session
    start = len(session.findings)
    session.unnamed_targets -= {t for t in session.unnamed_targets if _NAME_SLOT.search(str(t))}
    try:
        statement = Statement(place.line, bound.text)
        nodes = convert(statement, replace(place, variables=bound.parameters()), bound.finish)
    except UntranslatableError as error:
        message = f"in the dynamic statement, {bound.explained(str(error))}"
        code = RoutineCode.DYNAMIC_SQL_UNKNOWN if bound.names else error.code
        feature = error.feature and bound.explained(error.feature)
        raise UntranslatableError(code, message, place.line, feature) from None
    finally:
        session.findings[start:] = [
            replace(
                found,
                line=place.line,
                message=bound.explained(found.message),
                variables=tuple(v for v in found.variables if not _NAME_SLOT.match(f"${{{v}}}")),
            )
            for found in session.findings[start:]
        ]
    if bound.names:
        message = f"the dynamic statement gets {', '.join(bound.names)} at run time"
        session.report(RoutineCode.DYNAMIC_SQL_NAMES, place.line, message)
    else:
        message = "the dynamic statement is converted from its known text"
        session.report(RoutineCode.DYNAMIC_SQL_CONVERTED, place.line, message)
    return nodes


class _Bound:
    """A template as Teradata SQL, with `:lz_1` for each value and `${lz_1}` for each name."""

    def __init__(self, template: Template, using: Sequence[exp.Expr], place: RoutineScope) -> None:
        self._place = place
        self._using = [place.value(tree) for tree in reversed(using)]
        self._gaps = [part for part in reversed(template) if not isinstance(part, str)]
        self._values: list[Value] = []
        self.names: dict[str, Value] = {}  # by how a message shows them
        whole = "".join(p.replace(_GAP, " ") if isinstance(p, str) else _GAP for p in template)
        self.text = _PIECES.sub(self._piece, whole).strip()
        if self._using:
            raise _unknown("USING has more values than the text has markers", place)

    def parameters(self) -> dict[str, Parameter]:
        """The text of an EXECUTE IMMEDIATE sees no variable, only what USING passes."""
        return {
            f"lz_{n}": Parameter(
                f"@lz_{n}" if self.names else value.within(Precedence.ATOM),
                Output("value", value).column,
            )
            for n, value in enumerate(self._values, 1)
        }

    def explained(self, message: str) -> str:
        names = list(self.names)
        return _NAME_SLOT.sub(lambda slot: names[int(slot[1])], message)

    def finish(self, nodes: list[Node]) -> list[Node]:
        return [each for node in nodes for each in self._executed(node)] if self.names else nodes

    def _piece(self, piece: re.Match[str]) -> str:
        if piece["marker"]:
            if not self._using:
                raise _unknown("the text has more markers than USING has values", self._place)
            return self._parameter(self._using.pop())
        if _GAP not in piece[0]:
            return piece[0]
        parts = self._parts(piece[0] if piece["text"] is None else piece["text"])
        if piece["comment"]:
            return " "
        if piece["text"] is not None:
            text = _text_of(tuple(map(_unquoted, parts)), self._place)
            given = self._parameter(replace(text, case_specific=self._place.conversion.is_ansi))
            return f"CAST({given} AS {_TYPED[piece['type'].upper()]})" if piece["type"] else given
        is_position = _BEFORE_POSITION.search(piece.string[: piece.start()][-200:])
        if len(parts) == 1 and not isinstance(parts[0], str) and not is_position:
            number = self._place.value(_unformatted(parts[0]))
            if number.is_number:
                return self._parameter(number)
        labels = (_label(part) for part in parts if not isinstance(part, str))
        if built := [name for name in labels if name.lower() in self._place.conversion.fragments]:
            raise _unknown(f"the part of the text in {built[0]} is built at run time", self._place)
        shown = "".join(p if isinstance(p, str) else f"<{_label(p)}>" for p in parts)
        name = _text_of(parts, self._place)
        while self.names.setdefault(shown, name).sql != name.sql:
            shown += "'"
        return f"${{lz_{list(self.names).index(shown)}}}"

    def _parts(self, text: str) -> Template:
        pieces = re.split(f"({_GAP})", text)
        return tuple(self._gaps.pop() if piece == _GAP else piece for piece in pieces if piece)

    def _parameter(self, value: Value) -> str:
        self._values.append(value)
        return f":lz_{len(self._values)}"

    def _executed(self, node: Node) -> list[Node]:
        if isinstance(node, Prose):
            return [] if "${lz_" in node.text else [node]
        text = node.text if isinstance(node, Code) else str(node)
        if not re.search(r"\$\{lz_\d|@lz_\d", text):
            return [node]
        if guard := _GUARD.fullmatch(text):
            holds = self._place.conversion.own("lz_holds", "BOOL")
            inner = [Code(line.strip().removesuffix(";")) for line in guard[2].splitlines()]
            test = self._immediate(f"SELECT {guard[1]}", holds)
            return [test, When(holds, tuple(self.finish([*inner])))]
        if isinstance(node, status.Success):
            names, values = zip(*node.values, strict=True)
            return [self._immediate(f"SELECT {', '.join(values)}", ", ".join(names))]
        if not isinstance(node, Code) or text.startswith(("IF", "BEGIN", "CALL", "CREATE TEMP")):
            raise _unknown("this kind of statement cannot get its names at run time", self._place)
        return [self._immediate(text, None)]

    def _immediate(self, text: str, into: str | None) -> Code:
        self._place.conversion.session.support |= called_in(text)  # before it becomes a string
        used = dict.fromkeys(map(int, re.findall(r"@lz_(\d+)", text)))
        clauses = [
            self._expression(text),
            *([f"INTO {into}"] if into else []),
            *(
                [f"USING {', '.join(f'{self._values[n - 1]} AS lz_{n}' for n in used)}"]
                * bool(used)
            ),
        ]
        return Code("EXECUTE IMMEDIATE\n" + indent("\n".join(clauses)))

    def _expression(self, text: str) -> str:
        """The GoogleSQL that builds the text, a line of it on each line."""
        session, names = self._place.conversion.session, list(self.names.values())
        home = session.names.dataset(session.database)
        mapped = (f"{dataset_name(db)}={target}" for db, target in session.names.databases.items())
        volatile = (f".{table.name}=" for table in session.volatile)
        datasets = string_literal(f" {' '.join([f'={home}', *mapped, *volatile])} ")
        prefix = re.escape(TableName(home, "x").sql.removesuffix("x"))
        tables = set(re.findall(rf"{prefix}`\$\{{lz_(\d+)\}}`", text))
        if any(_NAME_SLOT.search(target.dataset or "") for target in session.unnamed_targets):
            raise _unknown("a database cannot get its name at run time", self._place)
        changed = {n for target in session.unnamed_targets for n in _NAME_SLOT.findall(target.name)}
        tables |= changed

        def name(slot: re.Match[str]) -> str:
            given = names[int(slot[2])]
            if slot[2] not in tables:
                return f"lz.plain_name({given})"
            table = f"lz.dynamic_path({given}, {datasets})"
            table = f"lz.changeable({table})" if slot[2] in changed else table
            return table if slot[1] else f"REGEXP_EXTRACT({table}, r'`\\w+`$')"

        slots, built = re.compile(rf"({prefix})?`?\$\{{lz_(\d+)\}}`?"), []
        for line in text.splitlines(keepends=True):
            parts, end = [], 0
            for slot in slots.finditer(line):
                parts += [string_literal(line[end : slot.start()]), name(slot)]
                end = slot.end()
            built.append(" || ".join(p for p in (*parts, string_literal(line[end:])) if p != "''"))
        return "\n|| ".join(built)


def _starts_with_a_word(template: Template) -> bool:
    start = "".join(part if isinstance(part, str) else _GAP for part in template)
    return re.match(rf"(?>\s|\(|{COMMENT})*+[A-Za-z]+(?![\w{_GAP}])", start, re.DOTALL) is not None


def _text_of(template: Template, place: RoutineScope) -> Value:
    parts = (exp.Literal.string(p) if isinstance(p, str) else p.copy() for p in template)
    joined = reduce(
        lambda left, right: Operation(this=left, operator="||", expression=right), parts
    )
    return replace(
        place.translator.assign(place.value(joined), Column("text", TEXT)), case_specific=False
    )


def _unquoted(part: str | exp.Expr) -> str | exp.Expr:
    """Between quotes, two quotes are one: also those that OREPLACE has doubled for the purpose."""
    if isinstance(part, str):
        return part.replace("''", "'")
    if not any(call.this == "OREPLACE" for call in part.find_all(Call)):
        return part
    quotes = (exp.Literal.string("''"), exp.Literal.string("'"))
    return Call(this="OREPLACE", expressions=[part.copy(), *quotes])


def _unformatted(tree: exp.Expr) -> exp.Expr:
    """What TRIM or a plain CAST makes the text of."""
    if isinstance(tree, Call) and tree.this == "TRIM" and len(tree.expressions) == 1:
        return _unformatted(tree.expressions[0])
    attributes = tree.args["attributes"] if isinstance(tree, TypeConversion) else None
    if attributes and attributes.type and attributes.type.is_text and not attributes.format:
        return _unformatted(tree.this)
    return tree


def _label(tree: exp.Expr) -> str:
    variable = tree.find(exp.Column, exp.Placeholder)
    return variable.name if variable else "a value"


def _unknown(message: str, place: RoutineScope) -> UntranslatableError:
    return UntranslatableError(RoutineCode.DYNAMIC_SQL_UNKNOWN, message, place.line)
