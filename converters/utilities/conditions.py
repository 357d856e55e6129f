"""The expressions that a utility evaluates on each record, written as Teradata SQL."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from converters.job import Step
from converters.lexing.operators import COMPARISONS
from converters.lexing.tokens import Token, TokenKind, quote_name, scan
from converters.transfer_steps import DerivedField, ExportStep, LoadStep
from converters.utilities.codes import UtilityCode
from converters.utilities.records import Field
from converters.utilities.script_state import ScriptState
from lz_core.names import column_name

_CASE_SPECIFIC = "(CASESPECIFIC)"
_LITERAL_PREFIXES = ("DATE", "TIME", "TIMESTAMP", "INTERVAL")


def condition_sql(tokens: Sequence[Token], fields: Sequence[Field], prefix: str = ":") -> str:
    return _render(tokens, fields, prefix, comparing=True)


def value_sql(tokens: Sequence[Token], fields: Sequence[Field], prefix: str = ":") -> str:
    return _render(tokens, fields, prefix, comparing=False)


def null_if(name: str, condition: str) -> DerivedField:
    return derived_field(name, f"CASE WHEN {condition} THEN NULL ELSE :{quote_name(name)} END")


def derived_field(name: str, expression: str) -> DerivedField:
    return DerivedField(column_name(name), expression)


def report_case_rule(step: Step, state: ScriptState) -> None:
    """Teradata's manuals do not say whether a client's tests heed letter case."""
    for sql in _client_sql(step):
        strings = (token.text for token in scan(sql) if token.kind is TokenKind.STRING)
        if _CASE_SPECIFIC in sql and any(text.lower() != text.upper() for text in strings):
            message = "tests on a record's text are taken to be case-sensitive: 'a' is not 'A'"
            state.report(UtilityCode.UTILITY_SETTING_ASSUMED, step.line, message)


def _client_sql(step: Step) -> Iterator[str]:
    if isinstance(step, ExportStep):
        yield from step.queries
    for one in step.inputs if isinstance(step, LoadStep) else ():
        yield from filter(None, (one.condition, *(apply.condition for apply in one.applies)))
        yield from (field.expression for field in one.derived)


def _render(tokens: Sequence[Token], fields: Sequence[Field], prefix: str, comparing: bool) -> str:
    """The client compares bytes, so text in a comparison is made CASESPECIFIC."""
    by_name = {field.name.lower(): field for field in fields}
    code = [token for token in tokens if token.key != ":"]
    words: list[str] = []
    open_whens = 0
    for index, token in enumerate(code):
        before = code[index - 1].key if index else ""
        after = code[index + 1].key if index + 1 < len(code) else ""
        open_whens += (token.key == "WHEN") - (token.key == "THEN")
        is_name = token.kind in (TokenKind.WORD, TokenKind.QUOTED) and after != "("
        field = by_name.get(token.value.lower()) if is_name else None
        if field:
            word, is_text = prefix + quote_name(field.name), field.type.is_text
        else:
            word = COMPARISONS.get(token.key, token.text)
            # Without the fields' types, or in a simple CASE, only the literal can carry it.
            is_literal = token.kind is TokenKind.STRING and before not in _LITERAL_PREFIXES
            is_text = is_literal and (not fields or (before, after) == ("WHEN", "THEN"))
        if token.key in ("XC", "XB") and words:
            words[-1] += word
        else:
            words.append(
                f"({word} {_CASE_SPECIFIC})" if is_text and (comparing or open_whens) else word
            )
    return " ".join(words)
