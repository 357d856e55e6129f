"""An assessment. Its JSON form has these fields."""

from __future__ import annotations

from dataclasses import dataclass

from converters.assessment.advice import Advice, Evidence, Portability
from converters.convert import FileStatus
from converters.findings import Severity, Topic
from converters.job import ScriptKind

FORMAT_VERSION = 1


@dataclass(frozen=True, slots=True)
class FileFinding:
    code: str
    severity: Severity
    line: int
    message: str


@dataclass(frozen=True, slots=True)
class AssessedFile:
    source: str
    kind: ScriptKind
    lines: int
    statements: int
    status: FileStatus
    advice: Advice
    advice_reason: str
    portability: Portability
    evidence: list[Evidence]
    patterns: list[str]
    findings: list[FileFinding]
    wave: int | None  # None for definitions, and for a file that another includes
    reads: list[str]
    writes: list[str]
    defines: list[str]
    needs: list[str]  # the files that write or define what it uses
    run_by: list[str]  # the wrappers that call it, and the scripts that include it
    holds_up: int  # if it is blocked: the jobs that need it, however indirectly
    waits_for_blocked: bool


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


@dataclass(frozen=True, slots=True)
class KindCount:
    kind: ScriptKind
    files: int
    lines: int
    converted: int
    review: int
    blocked: int


@dataclass(frozen=True, slots=True)
class TopicCount:
    topic: Topic
    is_reliance: bool  # or else it lowers portability
    files: list[str]


@dataclass(frozen=True, slots=True)
class PatternCount:
    pattern: str
    replacement: str | None
    files: list[str]


@dataclass(frozen=True, slots=True)
class Family:
    shape: tuple[str, ...]
    files: list[str]


@dataclass(frozen=True, slots=True)
class AssessedWave:
    number: int
    jobs: tuple[str, ...]
    tables: tuple[str, ...]
    cycles: tuple[tuple[str, ...], ...]
    ready: int  # the jobs that convert, as does all that they need
    blocked: int


@dataclass(frozen=True, slots=True)
class Missing:
    name: str
    files: int


@dataclass(frozen=True, slots=True)
class Assessment:
    inventory: list[KindCount]
    objects: dict[str, int]  # tables, views, routines and data files
    blockers: list[Cause]
    reviews: list[Cause]
    missing_ddl: list[Missing]
    unset_variables: list[Missing]
    unwritten_tables: list[Missing]  # read, and written by no script
    topics: list[TopicCount]
    patterns: list[PatternCount]
    families: list[Family]
    waves: list[AssessedWave]
    bookkeeping_tables: list[str]
    files: list[AssessedFile]
