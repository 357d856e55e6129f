"""Constant propagation through a procedure: the texts that each dynamic statement can have."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import product

from sqlglot import exp

from converters.routines import syntax as st
from converters.routines.calls import changed_by_call
from converters.session import Session
from converters.sql.grammar.nodes import chained
from lz_core.names import column_name
from lz_core.types import TypeKind

MOST_TEXTS = 8
_MORE_THAN_A_NAME = re.compile(r"""[^\w$#."\s]|\w\s|\s\w""")

Template = tuple[str | exp.Expr, ...]  # text, and the values that only a run knows
_Known = dict[str, list[Template]]  # a variable that is not here can hold anything


def known_texts(body: st.Step, session: Session | None = None) -> dict[st.Step, list[Template]]:
    """For each EXECUTE, and each OPEN of a prepared statement."""
    steps = list(st.walk([body]))
    if not any(isinstance(step.action, st.Execute | st.Prepare) for step in steps):
        return {}
    follower = _Follower(steps, session or Session())
    follower.follow([body], {})
    return follower.texts


def fragments(steps: Iterable[st.Step]) -> set[str]:
    """The variables that are given pieces of SQL, such as a list of columns, and not one name."""
    actions = (step.action for step in steps)
    return {
        action.targets[0]
        for action in actions
        if isinstance(action, st.Assign)
        for part in _concatenated(action.values[0])
        if isinstance(part, exp.Literal) and _MORE_THAN_A_NAME.search(part.this.lstrip("-"))
    }


class _Follower:
    def __init__(self, steps: list[st.Step], session: Session) -> None:
        self._session = session
        self.texts: dict[st.Step, list[Template]] = {}
        self._prepared: dict[str, str | None] = {}  # by cursor
        self._kinds: dict[str, TypeKind] = {}
        # Such a handler can run between any two statements.
        resuming = (
            s for s in steps if isinstance(s.action, st.DeclareHandler) and not s.action.exits
        )
        self._unsteady = self._changed(resuming)

    def follow(self, steps: Iterable[st.Step], known: _Known) -> _Known:
        for step in steps:
            known = self._after(step, known)
        return known

    def _after(self, step: st.Step, known: _Known) -> _Known:
        match action := step.action:
            case st.DeclareVariables(columns, default):
                for column in columns:
                    self._kinds[column.name.lower()] = column.type.kind
                    known = self._assigned(column.name.lower(), default or exp.Null(), known)
                return known
            case st.DeclareCursor():
                self._prepared[action.name] = action.prepared
            case st.Assign((target,), (value,)) if "." not in target:
                return self._assigned(target, value, known)
            case st.Prepare(name, text):
                self._kinds[name] = TypeKind.VARCHAR
                return self._assigned(name, text, known)
            case st.Execute(text):
                self.texts[step] = self._templates(text, known)
            case st.Open(cursor) if prepared := self._prepared.get(cursor):
                self.texts[step] = self._templates(exp.Placeholder(this=prepared), known)
            case st.Branch(arms, otherwise):
                bodies = (*(body for _, body in arms), otherwise or ())
                return _either([self.follow(body, known) for body in bodies])
            case st.Compound():
                return self._compound(action, step, known)
            case st.Loop() | st.ForLoop() | st.Request():
                known = _without(known, self._changed([step]))
                self.follow(action.body, known)
        return _without(known, self._changed([step]))

    def _compound(self, block: st.Compound, step: st.Step, known: _Known) -> _Known:
        actions = [each.action for each in block.declarations]
        declared = [s for s in block.declarations if not isinstance(s.action, st.DeclareHandler)]
        inside = self.follow(declared, known)
        handlers = [each for each in actions if isinstance(each, st.DeclareHandler)]
        for handler in handlers:
            self.follow([handler.action], _without(inside, self._changed(block.body)))
        after = self.follow(block.body, inside)
        leaves_early = handlers or block.label
        return _without(after, self._changed([step] if leaves_early else declared))

    def _changed(self, steps: Iterable[st.Step]) -> set[str]:
        names: set[str] = set()
        for step in st.walk(steps):
            match action := step.action:
                case st.Assign() | st.SelectInto() | st.Fetch():
                    names.update(target.rpartition(".")[2] for target in action.targets)
                case st.DeclareVariables(columns):
                    names.update(column.name.lower() for column in columns)
                case st.Prepare(name):
                    names.add(name)
                case st.Sql(statement) if step.words[:1] == ("CALL",):
                    names |= changed_by_call(statement.text, self._session)
        return names

    def _assigned(self, name: str, value: exp.Expr, known: _Known) -> _Known:
        texts, after = self._templates(value, known), _without(known, {name})
        is_text = self._kinds.get(name) in (TypeKind.CHAR, TypeKind.VARCHAR, TypeKind.CLOB)
        has_text = all(any(isinstance(part, str) for part in text) for text in texts)
        if is_text and has_text and not _mention(texts, {name} | self._unsteady):
            after[name] = texts
        return _without(after, self._unsteady)

    def _templates(self, tree: exp.Expr, known: _Known) -> list[Template]:
        parts = _concatenated(tree)
        choices = [self._choices(part, known, is_whole=len(parts) == 1) for part in parts]
        texts: list[Template] = [()]
        for part, choice in zip(parts, choices, strict=True):
            fitting = choice if len(texts) * len(choice) <= MOST_TEXTS else [(part,)]
            texts = [(*start, *end) for start, end in product(texts, fitting)]
        return texts

    def _choices(self, part: exp.Expr, known: _Known, is_whole: bool) -> list[Template]:
        if isinstance(part, exp.Literal) and part.args["is_string"]:
            return [(part.this,)]
        if isinstance(part, exp.Null):
            return []
        name = _variable(part)
        # A CHAR brings its padding into a longer text.
        if name in known and (is_whole or self._kinds[name] is not TypeKind.CHAR):
            return known[name]
        return [(part,)]


def _concatenated(tree: exp.Expr) -> list[exp.Expr]:
    return [part.unnest() if isinstance(part, exp.Paren) else part for part in chained(tree, "||")]


def _variable(node: exp.Expr) -> str:
    is_name = isinstance(node, exp.Column | exp.Placeholder) and not node.args.get("table")
    return column_name(node.name).lower() if is_name else ""


def _mention(texts: Iterable[Template], names: set[str]) -> bool:
    values = (part for text in texts for part in text if not isinstance(part, str))
    used = (node for value in values for node in value.find_all(exp.Column, exp.Placeholder))
    return any(column_name(node.name.rpartition(".")[2]).lower() in names for node in used)


def _without(known: _Known, names: set[str]) -> _Known:
    return {n: texts for n, texts in known.items() if n not in names and not _mention(texts, names)}


def _either(states: list[_Known]) -> _Known:
    merged: _Known = {}
    for name in set.intersection(*map(set, states)):
        texts = {
            tuple(p if isinstance(p, str) else id(p) for p in t): t for s in states for t in s[name]
        }
        if len(texts) <= MOST_TEXTS:
            merged[name] = list(texts.values())
    return merged
