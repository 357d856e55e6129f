"""A comment between any two tokens of a case changes no row or exit code."""

import random
import re
from dataclasses import replace
from itertools import pairwise

import pytest

from converters.lexing.tokens import TokenKind, code_tokens
from lz_core.script_text import ScriptText
from tests.cases.test_cases import CASES, Case, check_answer, shared  # noqa: F401
from tests.converters.routines import test_fixtures as routines
from tests.converters.tpt import jobs
from tests.converters.utilities.site import STOCK
from tests.converters.utilities.test_fastload import DEFINE, LOAD
from tests.converters.utilities.test_multiload import TASK

# Each holds words and marks that would mislead whoever searched the text.
WORDS = "it's; THEN END CREATE TABLE (\" WITH RECURSIVE"
BLOCK, LINE = f"/* {WORDS} */", f"-- {WORDS}\n"
COMMAND = re.compile(r"(?m)^(?:=\s*\d*$|[ \t]*\.(?:(?:ELSE)?IF\b(?P<condition>.*?)THEN\b)?.*)")
ROUTINES = [
    Case(re.sub(r"\W+", "_", each.id), "", "", routines.TABLES + each.values[1], 0)
    for each in routines.CASES
]
LOADS = {
    "fastload": f'{STOCK}SET RECORD VARTEXT ",";{DEFINE}{LOAD}',
    "multiload": f"{STOCK}.IF &SYSRC > 0 THEN; .LOGOFF 9; .ENDIF;{TASK}",
    "tpt": jobs.job(jobs.SCHEMA, jobs.reader(), jobs.writer(), jobs.apply()),
}


def gaps(script):
    """Each place where a comment can stand, and whether a line may end there."""
    start = 0
    for command in COMMAND.finditer(script):
        yield from token_gaps(script, start, command.start())
        if command["condition"]:
            yield from ((at, False) for at, _ in token_gaps(script, *command.span("condition")))
        if ".LOGON" not in command[0]:  # where the rest of the line is the password
            yield command.end(), False
        start = command.end()
    yield from token_gaps(script, start, len(script))


def token_gaps(script, start, end):
    tokens = code_tokens(script[start:end])
    for token in tokens[:1]:
        yield start + token.start, True
    for left, right in pairwise([*tokens, None]):
        if not (right and is_one_literal(left, right)):
            yield start + left.end, left.key != ";"  # a line that a semicolon ends is a request


def is_one_literal(left, right):
    """Such as '41'XC, U&'a' or .5, of which the utilities' lexer makes several tokens."""
    kinds, keys = {left.kind, right.kind}, {left.key, right.key}
    return left.end == right.start and (
        kinds == {TokenKind.STRING, TokenKind.WORD}
        or "&" in keys
        or ("." in keys and TokenKind.NUMBER in kinds)
    )


def filled(case, filling):
    """The case with `filling(may_end_line)` in every gap."""
    pieces, start = [], 0
    for position, may_end_line in gaps(case.script):
        pieces += [case.script[start:position], " ", filling(may_end_line)]
        start = position
    return replace(case, script="".join(pieces) + case.script[start:])


def emitted(case):
    """The output's tokens. An INSERT with a comment is not batched, so each gets one here."""
    case = replace(case, script=re.sub(r"(?m)^ *(INS\w*)", r"\1 /* apart */", case.script))
    return {name: [t.text for t in ScriptText(sql).tokens] for name, sql in case.outputs.items()}


@pytest.mark.parametrize("case", [*CASES, *ROUTINES], ids=str)
def test_comments_in_every_gap_change_no_emitted_token(case):
    spaced = filled(case, lambda _: "")
    assert emitted(filled(case, lambda _: BLOCK)) == emitted(spaced)
    assert not any("Not converted" in sql for sql in spaced.outputs.values())
    on_lines = filled(case, lambda may_end_line: "\n" * may_end_line)
    assert emitted(filled(case, lambda may_end_line: LINE * may_end_line)) == emitted(on_lines)


@pytest.mark.parametrize("script", LOADS.values(), ids=LOADS)
def test_comments_in_every_gap_change_no_emitted_token_of_a_load(script):
    def with_gaps(filling):
        tokens = code_tokens(script.replace("in.txt", "records"))  # a bare path is one word
        text = "".join(t.text if t.key in (".", "&") else f"{t.text}{filling} " for t in tokens)
        return Case("load", "", "", text, 0)

    plain = with_gaps("")
    assert len(plain.outputs) > 1
    assert emitted(with_gaps(f" {BLOCK}")) == emitted(plain)


@pytest.mark.parametrize("case", random.Random(14).sample(CASES, 20), ids=str)
def test_a_case_full_of_comments_gives_teradatas_answer(case, shared):  # noqa: F811
    choose = random.Random(case.name).choice
    check_answer(filled(case, lambda ends: choose([BLOCK, LINE]) if ends else BLOCK), shared)
