"""Rank the findings by how many files each would unblock."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from converters.findings import Finding, FindingCode, Severity

_Key = tuple[FindingCode, str]


@dataclass(frozen=True, slots=True)
class Occurrence:
    file: str
    line: int
    message: str


@dataclass(frozen=True, slots=True)
class Cause:
    code: str
    title: str
    remedy: str
    clears: int  # the files in which it is the only cause of its severity
    cleared_so_far: int  # with every cause above it
    files: list[Occurrence]  # its first in each


def ranked_causes(findings: Mapping[str, Sequence[Finding]], severity: Severity) -> list[Cause]:
    occurrences: dict[_Key, dict[str, Occurrence]] = defaultdict(dict)
    for file, own in findings.items():
        for finding in own:
            if finding.code.severity is severity:
                occurrence = Occurrence(file, finding.line, finding.message)
                occurrences[_key(finding)].setdefault(file, occurrence)
    remaining = Counter(file for files in occurrences.values() for file in files)
    alone = {key: sum(remaining[f] == 1 for f in files) for key, files in occurrences.items()}
    causes, cleared = [], 0
    for key in sorted(alone, key=lambda k: (-alone[k], -len(occurrences[k]), k[0].code, k[1])):
        (code, title), files = key, occurrences[key]
        remaining.subtract(files.keys())
        cleared += sum(not remaining[file] for file in files)
        causes.append(Cause(code.code, title, code.remedy, alone[key], cleared, [*files.values()]))
    return causes


def _key(finding: Finding) -> _Key:
    """Each missing feature is a piece of work of its own, though many share a code."""
    if feature := finding.feature:
        return finding.code, f"{feature[0].upper()}{feature[1:]} has no translation."
    return finding.code, finding.code.meaning
