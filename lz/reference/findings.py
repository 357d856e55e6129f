"""The page that lists every finding."""

from importlib import import_module
from pathlib import Path

import converters
from converters.findings import FindingCode, Severity
from lz.reference.writing import document, table

_INTRODUCTION = """\
# Findings

A finding is something in a script that lz could not translate, or that you should know about.
`lz convert` reports each with its file, its line and one of the codes below.

```console
$ lz convert audit.btq --out converted
blocked    audit.btq -> converted/audit.sql
  line 2: blocked: a statement that starts CREATE TRIGGER has no translation [statement-unsupported]
```
"""
_MEANINGS = {
    Severity.BLOCKED: "Something is not translated, and the output refuses to run.",
    Severity.REVIEW: "All is translated, under an assumption that a person should check.",
    Severity.NOTE: "Results are the same. `--notes` prints these.",
}


def all_codes() -> list[FindingCode]:
    package = Path(converters.__file__).parent
    for path in package.rglob("*codes.py"):
        import_module(".".join(path.relative_to(package.parent).with_suffix("").parts))
    codes = (code for area in FindingCode.__subclasses__() for code in area)
    return sorted(codes, key=lambda code: code.code)


def page() -> str:
    blocks, codes = [_INTRODUCTION], all_codes()
    for severity, meaning in _MEANINGS.items():
        rows = [(f"`{c.code}`", c.meaning, c.remedy) for c in codes if c.severity is severity]
        heading = f"## {severity.capitalize()}"
        blocks += [heading, meaning, table(("Code", "Meaning", "Remedy"), rows)]
    return document(*blocks)
