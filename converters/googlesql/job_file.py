"""The job file: the order of a job's SQL parts, loads, exports and OS commands."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from typing import Literal

from converters.googlesql.protocol import FORMAT_VERSION
from lz_core.errors import LzError, require_version

SUFFIX = ".job.json"


@dataclass(frozen=True, slots=True, kw_only=True)
class SqlPart:
    do: Literal["sql"] = "sql"
    part: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Transfer:
    do: Literal["transfer"] = "transfer"
    spec: str  # a file beside the job file
    place: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Shell:
    do: Literal["os"] = "os"
    command: str
    place: str


@dataclass(frozen=True, slots=True)
class JobFile:
    format: int
    kind: str
    script: str  # a file beside the job file, which holds the SQL parts
    steps: tuple[SqlPart | Transfer | Shell, ...]


def job_file_text(job: JobFile) -> str:
    return json.dumps(asdict(job), indent=2, ensure_ascii=False) + "\n"


def read_job_file(text: str, name: str) -> JobFile:
    from pydantic import TypeAdapter, ValidationError

    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise LzError(f"{name} is not a job file: {error}") from None
    if isinstance(content, dict) and isinstance(content.get("format"), int):
        refuse_newer(content["format"], name)
    try:
        return TypeAdapter(JobFile).validate_python(content)
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, fault["loc"]))
        raise LzError(f"{name} is not a job file: {key}: {fault['msg']}") from None


def refuse_newer(version: int, name: str) -> None:
    require_version(name, version, FORMAT_VERSION)
