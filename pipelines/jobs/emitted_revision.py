"""A digest of the statements that the converter emits for a script."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace

from converters.catalog import Catalog
from converters.convert import ConvertOptions, FileStatus, ScriptFile, convert_source
from converters.googlesql.protocol import PART_MARK
from converters.loads.codes import LoadCode
from converters.secrets import PASSWORD_NAME
from converters.sql.codes import SqlCode
from converters.sql.support import support_script
from converters.statements.codes import StatementCode
from lz_core.script_text import ScriptText, Token

PREFIX = "sql:"  # the first ledger format's revisions have none, and are of the script's text
_NEUTRAL_NAME = "lz_job"
_LINE = re.compile(r"\blines? \d+")
_OWN_PLACE = re.compile(rf"{_NEUTRAL_NAME}, line \d+")
_PART = re.compile(rf"^{PART_MARK}\d+$", re.MULTILINE)
_PLACE_KEYS = ("place", "line", "lines")
_UNTYPED = (
    SqlCode.UNTYPED_TABLE,
    StatementCode.TARGET_UNKNOWN,
    LoadCode.LOAD_TARGET_UNKNOWN,
    LoadCode.EXPORT_TYPES_UNKNOWN,
)
_STORED_LOGIC = ("VIEW", "PROCEDURE", "FUNCTION")


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True, slots=True)
class Emitted:
    """A script, or a view or routine that it defines."""

    revision: str
    names: frozenset[str]  # of the tables, views and routines that it may use
    definitions: Mapping[str, Emitted] = field(default_factory=dict)


def emitted(source: ScriptFile, options: ConvertOptions, catalog: Catalog) -> Emitted:
    """Its revision is of the statements, loads and exports, and the support functions in use.

    Comments, layout, the script's name and passwords are left out. The catalog takes in the
    tables that the script defines.
    """
    variables = {
        name: f"lz0{name}" if PASSWORD_NAME.fullmatch(name) else value
        for name, value in options.variables.items()
    }
    nameless = replace(source, name=_NEUTRAL_NAME, stem=None)
    file = convert_source(nameless, replace(options, variables=variables), catalog)
    parts: list[object] = [_words(ScriptText(support_script(file.support)).tokens)]
    scripts: list[ScriptText] = []
    for name, text in file.outputs.items():
        if name.endswith(".json"):
            parts.append(json.loads(text, object_hook=_without_places))
        elif name.endswith(".sql"):
            scripts += map(ScriptText, _PART.split(_OWN_PLACE.sub("", text)))
            if file.status is FileStatus.BLOCKED:
                parts.append(_LINE.sub("", text).split())  # what was not converted is a comment
    parts += [_words(script.tokens) for script in scripts]
    # With a table's types unknown here, there is no telling which settings bear on a run.
    if any(each.code in _UNTYPED for each in file.findings):
        parts.append(asdict(options.settings))
    names = _names(token for script in scripts for token in script.tokens)
    return Emitted(PREFIX + digest(*parts), names, dict(_definitions(scripts)))


def _definitions(scripts: Iterable[ScriptText]) -> Iterator[tuple[str, Emitted]]:
    for script in scripts:
        for each in script.definitions():
            if each.verb == "CREATE" and each.kind in _STORED_LOGIC:
                tokens = script.tokens[each.name : each.last + 1]
                for name in _names(tokens[:1]):
                    yield name, Emitted(digest(_words(tokens)), _names(tokens))


def _words(tokens: Iterable[Token]) -> list[str]:
    """The text that an EXECUTE IMMEDIATE joins counts by its words too, not by its lines."""
    words: list[str] = []
    built, depth = None, 0
    for token in tokens:
        depth += (token.text == "(") - (token.text == ")")
        if built is not None and not depth and token.text in (";", "INTO", "USING"):
            words += _words(ScriptText(built).tokens)
            built = None
        if built is None:
            words.append(token.text)
            built, depth = "" if token.text == "IMMEDIATE" else None, 0
        elif token.kind == "string" and not depth:
            built += token.contents
        elif token.text != "|" or depth:
            words.append(token.text)
            built += "?"  # a part that is known only when it runs
    return [*words, built] if built else words


def _names(tokens: Iterable[Token]) -> frozenset[str]:
    return frozenset(".".join(token.parts[-2:]) for token in tokens if token.parts[1:])


def _without_places(fields: dict[str, object]) -> dict[str, object]:
    return {key: value for key, value in fields.items() if key not in _PLACE_KEYS}
