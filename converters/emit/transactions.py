"""A request's statements, inside the transaction that Teradata would give them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from converters.codes import ScriptCode
from converters.emit.actions import Sql
from converters.emit.state import KnownStatus
from converters.googlesql.protocol import Variable
from converters.googlesql.tree import Assign, Block, Code, Loop, Node, When
from converters.routines.calls import WANTED
from converters.session import Session
from converters.statements.codes import StatementCode, error_text
from converters.statements.converted import ConvertedStatement
from converters.statements.converted import StatementKind as Kind

DEPTH = Variable.TRANSACTION_DEPTH
BEGIN, COMMIT = Code("BEGIN TRANSACTION"), Code("COMMIT TRANSACTION")
ROLL_BACK = (Code("CALL lz.roll_back()"), Assign(DEPTH, 0))

_WRITES = (Kind.INSERT, Kind.UPDATE, Kind.DELETE, Kind.MERGE, Kind.CALL)
_MARKS = (Kind.BEGIN_TRANSACTION, Kind.END_TRANSACTION, Kind.COMMIT)
_ENDINGS = (Kind.END_TRANSACTION, Kind.COMMIT, Kind.ROLLBACK)


def at_depth(state: KnownStatus, depth: int, nodes: Sequence[Node]) -> list[Node]:
    if depth not in state.depths or not nodes:
        return []
    return [*nodes] if state.depths == {depth} else [When(f"{DEPTH} = {depth}", tuple(nodes))]


def if_open(state: KnownStatus, nodes: Sequence[Node]) -> list[Node]:
    if not state.may_be_in_transaction:
        return []
    return [When(f"{DEPTH} > 0", tuple(nodes))] if 0 in state.depths else [*nodes]


def commit_if_open(state: KnownStatus) -> list[Node]:
    return if_open(state, [COMMIT, Assign(DEPTH, 0), *map(Code, state.on_commit)])


class RequestBody:
    """`state` ends as it is after a success."""

    def __init__(self, sql: Sql, state: KnownStatus, counted: bool, session: Session) -> None:
        self.state = state
        self.may_be_open = state.may_be_in_transaction  # at some statement
        self._sql = sql
        self._counted = counted
        self._session = session

    def nodes(self) -> list[Node]:
        statements = self._sql.statements
        writes = [each for each in statements if each.kind in _WRITES]
        if len(statements) == 1 or not writes:
            return self._each(statements)
        if self._sql.ansi:
            if len([each for each in statements if each.kind not in _MARKS]) > 1:
                self._differs("a failure in this request does not undo its earlier statements")
            return self._each(statements)
        if any(each.kind in _MARKS for each in statements):
            return self._each(statements)
        return self._atomic([node for each in statements for node in self._plain(each)], statements)

    def _each(self, statements: Iterable[ConvertedStatement]) -> list[Node]:
        return [node for each in statements for node in self._after_ddl(each) + self._one(each)]

    def _one(self, statement: ConvertedStatement) -> list[Node]:
        match statement.kind:
            case Kind.BEGIN_TRANSACTION | Kind.END_TRANSACTION if self._sql.ansi:
                return self._wrong_mode("BT and ET are not allowed in an ANSI session")
            case Kind.COMMIT if not self._sql.ansi:
                return self._wrong_mode("COMMIT WORK is not allowed in a Teradata-mode session")
            case Kind.BEGIN_TRANSACTION:
                return self._begin() + self._plain(statement)
            case Kind.END_TRANSACTION:
                return self._end() + self._plain(statement)
            case Kind.COMMIT:
                nodes, self.state = commit_if_open(self.state), self.state.outside_transaction()
                return nodes + self._plain(statement)
            case Kind.DDL | Kind.TEMPORARY_DDL:
                return self._definition(statement)
            case Kind.CALL:
                return self._call(statement)
            case kind if kind in _WRITES and self._sql.ansi:
                opening = at_depth(self.state, 0, [BEGIN, Assign(DEPTH, 1)])
                self.state = replace(self.state, depths=frozenset({1}))
                return opening + self._plain(statement) + self._committed([statement])
        if statement.needs_transaction:
            return self._atomic(self._plain(statement), [statement])
        return self._plain(statement) + self._committed([statement])

    def _plain(self, statement: ConvertedStatement) -> list[Node]:
        if statement.kind is Kind.ROLLBACK:
            main = self._abort(statement)
        else:
            main = [Code(statement.main)] if statement.main else []
        if self._counted and statement is self._sql.statements[-1]:
            if statement.activity_count == Variable.ACTIVITYCOUNT:  # a macro sets it, when asked
                main.insert(0, Assign(Variable.ACTIVITYCOUNT, WANTED))
            else:
                main += _activity_count(statement)
        return [*map(Code, statement.before), *main, *map(Code, statement.after)]

    def _call(self, statement: ConvertedStatement) -> list[Node]:
        """A routine can end the open transaction and, in ANSI mode, leave one open."""
        nodes, self.may_be_open = self._plain(statement), True
        if not self._sql.ansi and not self.state.may_be_in_transaction:
            return nodes
        track = Code(f"CALL lz.track_transaction({DEPTH})")
        self._session.support.add("track_transaction")
        depths = {0, 1} if self._sql.ansi else {0}
        self.state = replace(self.state, depths=self.state.depths | depths)
        if self._sql.ansi:
            nodes = [Block(tuple(nodes), (track, Code("RAISE")))]
        return [*nodes, track]

    def _atomic(self, body: list[Node], statements: Sequence[ConvertedStatement]) -> list[Node]:
        self.may_be_open = True
        opening, closing = at_depth(self.state, 0, [BEGIN]), at_depth(self.state, 0, [COMMIT])
        return opening + body + closing + self._committed(statements)

    def _committed(self, statements: Iterable[ConvertedStatement]) -> list[Node]:
        """Empty the ON COMMIT DELETE ROWS tables now, or when the open transaction ends."""
        clearing = tuple(dict.fromkeys(text for each in statements for text in each.on_commit))
        if self.state.may_be_in_transaction:
            pending = tuple(dict.fromkeys(self.state.on_commit + clearing))
            self.state = replace(self.state, on_commit=pending)
        return at_depth(self.state, 0, [*map(Code, clearing)])

    def _begin(self) -> list[Node]:
        nodes = [*at_depth(self.state, 0, [BEGIN]), Assign(DEPTH, f"{DEPTH} + 1")]
        self.state = replace(self.state, depths=frozenset(n + 1 for n in self.state.depths))
        self.may_be_open = True
        return nodes

    def _end(self) -> list[Node]:
        state = self.state
        nodes = at_depth(state, 0, [_raise(3510, "Too many END TRANSACTION statements.")])
        if not state.may_be_in_transaction:
            return nodes
        state = replace(state, depths=state.depths - {0})
        nodes += at_depth(state, 1, [COMMIT, *map(Code, state.on_commit)])
        state = replace(state, depths=frozenset(n - 1 for n in state.depths))
        self.state = state if state.may_be_in_transaction else state.outside_transaction()
        return [*nodes, Assign(DEPTH, f"{DEPTH} - 1")]

    def _abort(self, statement: ConvertedStatement) -> list[Node]:
        """The handler rolls back, except in ANSI mode, where it must not."""
        failure = (
            _raise(3513, statement.message)
            if statement.message
            else _raise(3514, "User-generated transaction ABORT.")
        )
        nodes = [*(ROLL_BACK if self._sql.ansi else ()), failure]
        return [When(statement.condition, tuple(nodes))] if statement.condition else nodes

    def _definition(self, statement: ConvertedStatement) -> list[Node]:
        state, body = self.state, self._plain(statement)
        if not state.may_be_in_transaction:
            return body + self._committed([statement])
        # The DDL may drop a table that is still to be emptied.
        clearing = if_open(state, [*map(Code, state.on_commit)])
        self.state = replace(state, after_ddl=True, on_commit=())
        if statement.kind is Kind.TEMPORARY_DDL:
            return clearing + body + self._committed([statement])
        self._differs("BigQuery allows no DDL in a transaction, so earlier work is committed first")
        return if_open(state, [COMMIT]) + clearing + body + if_open(state, [BEGIN])

    def _after_ddl(self, statement: ConvertedStatement) -> list[Node]:
        if not self.state.after_ddl or statement.kind in _ENDINGS:
            return []
        self.state = replace(self.state, after_ddl=False)
        message = "Teradata fails this statement, which follows DDL in its transaction"
        self._session.report(ScriptCode.DDL_ENDS_TRANSACTION, self._sql.place.line, message)
        failure = _raise(3932, "Only an ET or null statement is legal after a DDL Statement.")
        return [] if self._sql.ansi else if_open(self.state, [failure])

    def _wrong_mode(self, message: str) -> list[Node]:
        advice = f"{message}; if the site's mode is the other one, set it in lz.yaml"
        self._session.report(StatementCode.FAILS_IN_TERADATA, self._sql.place.line, advice)
        return [_raise(3706, f"Syntax error: {message}.")]

    def _differs(self, message: str) -> None:
        self._session.report(ScriptCode.TRANSACTION_DIFFERS, self._sql.place.line, message)


def _raise(code: int, message: str) -> Code:
    return Code(f"RAISE USING MESSAGE = {error_text(code, message)}")


def _activity_count(statement: ConvertedStatement) -> list[Node]:
    count = Variable.ACTIVITYCOUNT
    if statement.kind is not Kind.QUERY or statement.main is None:
        return [Assign(count, statement.activity_count or 0)]
    query = "\n".join(f"  {line}" for line in statement.main.split("\n"))
    if statement.is_recursive:  # which no subquery may hold
        counting = Loop(f"FOR lz_row IN (\n{query}\n)", (Assign(count, f"{count} + 1"),))
        return [Assign(count, 0), counting]
    return [Assign(count, f"(SELECT COUNT(*) FROM (\n{query}\n))")]
