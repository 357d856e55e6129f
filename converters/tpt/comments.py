"""A script's comments, without the credentials that its operators are given."""

from __future__ import annotations

import re
from collections.abc import Iterator

from converters.job import Comment
from converters.lexing.tokens import TokenKind, scan
from converters.secrets import HIDDEN
from converters.tpt.syntax import Attribute, Script

_CREDENTIALS = "UserPassword|LogonMechData|ConnectionString|AccessModuleInitStr"
_ASSIGNED = re.compile(rf"((?:{_CREDENTIALS})\s*=\s*)'(?:[^']|'')*'", re.IGNORECASE)


def script_comments(text: str, script: Script) -> list[Comment]:
    credentials = {
        value.value
        for attribute in _attributes(script)
        if re.fullmatch(_CREDENTIALS, attribute.name, re.IGNORECASE)
        for value in attribute.values
        if value.value.strip("* ")
    }
    comments = []
    for token in scan(text):
        if token.kind is TokenKind.COMMENT:
            safe = _ASSIGNED.sub(rf"\1'{HIDDEN}'", token.text)
            for credential in sorted(credentials, key=len, reverse=True):
                safe = re.sub(rf"(?<!\w){re.escape(credential)}(?!\w)", HIDDEN, safe)
            comments.append(Comment(token.line, safe))
    return comments


def _attributes(script: Script) -> Iterator[Attribute]:
    for definition in script.operators.values():
        yield from definition.attributes
    for statement in script.applies:
        for target in statement.targets:
            yield from target.consumer.attributes
        for select in statement.selects:
            yield from select.producer.attributes
