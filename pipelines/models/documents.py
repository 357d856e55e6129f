"""Read a JSON or XML document into dictionaries, lists and exact values, within limits."""

from __future__ import annotations

import codecs
import io
import json
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import TYPE_CHECKING, Any, NoReturn

from lz_core.errors import DataError, require_extra

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

DEEPEST = 32
LARGEST_DOCUMENT = 64 << 20
ATTRIBUTE, TEXT_KEY = "@", "#text"
_NIL = "{http://www.w3.org/2001/XMLSchema-instance}nil"
_TOO_DEEP = f"it is nested more than {DEEPEST} deep"

Path = tuple[str, ...]


def parse_document(content: str | bytes, fraction: Callable[[str], object] = Decimal) -> Any:
    """An XML element is a dictionary of its attributes, children and text; a plain one its text."""
    start = content[:1024]
    if isinstance(start, bytes):
        start = start.removeprefix(codecs.BOM_UTF8).decode("ascii", "ignore")
    is_xml = start.lstrip("\0\ufeff \t\r\n").startswith("<")
    return _xml(content) if is_xml else _json(content, fraction)


def walk(node: Any, path: Path = (), depth: int = 0) -> Iterator[tuple[Path, Any]]:
    """Every node with its path. A list that is directly in a list has the step `[]`."""
    if depth > 2 * DEEPEST or len(path) > DEEPEST + 1:  # an attribute is a step below its element
        raise DataError(_TOO_DEEP)
    yield path, node
    if isinstance(node, dict):
        for name, child in node.items():
            yield from walk(child, (*path, name), depth + 1)
    elif isinstance(node, list):
        for item in node:
            for place, each in walk(as_record(item), path, depth + 1):
                if place != path:
                    yield place, each


def as_record(item: Any) -> dict[str, Any]:
    """A list's item as a row: a plain value is its text, and an inner list its child."""
    return item if isinstance(item, dict) else {"[]" if isinstance(item, list) else TEXT_KEY: item}


def _json(content: str | bytes, fraction: Callable[[str], object]) -> Any:
    try:
        return json.loads(
            content, parse_float=fraction, parse_constant=_not_a_number, object_pairs_hook=_members
        )
    except RecursionError:
        raise DataError(_TOO_DEEP) from None
    except (ValueError, ArithmeticError) as error:
        raise DataError(f"it is neither XML nor JSON: {error}") from None


def _not_a_number(word: str) -> NoReturn:
    raise ValueError(f"{word} is not a JSON number")


def _members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for name, value in pairs:
        if name in members:
            raise DataError(f"an object has the key {name!r} twice")
        members[name] = value
    return members


def _xml(content: str | bytes) -> Any:
    require_extra("defusedxml", "formats")
    from defusedxml import DefusedXmlException  # type: ignore[import-untyped]
    from defusedxml.ElementTree import ParseError, iterparse  # type: ignore[import-untyped]

    stream = io.BytesIO(content) if isinstance(content, bytes) else io.StringIO(content)
    open_elements: list[dict[str, list[Any]]] = [{}]
    try:
        for event, element in iterparse(stream, ("start", "end")):
            if event == "end":
                node = _element(element, open_elements.pop())
                open_elements[-1].setdefault(element.tag, []).append(node)
                del element[:]
            elif len(open_elements) > DEEPEST:
                raise DataError(_TOO_DEEP)
            else:
                open_elements.append({})
    except DefusedXmlException:
        raise DataError("it declares XML entities, which are never expanded") from None
    except (ParseError, LookupError, ValueError) as error:
        raise DataError(f"it is not well-formed XML: {error}") from None
    ((root,),) = open_elements[0].values()
    return root


def _element(element: Element, children: dict[str, list[Any]]) -> Any:
    attributes = dict(element.attrib)
    is_nil = attributes.pop(_NIL, "") in ("true", "1")
    text = (element.text or "") + "".join(child.tail or "" for child in element)
    node: dict[str, Any] = {ATTRIBUTE + name: value for name, value in attributes.items()}
    node |= {tag: each if len(each) > 1 else each[0] for tag, each in children.items()}
    if not node:
        return None if is_nil else text
    return node | {TEXT_KEY: text} if text.strip() else node
