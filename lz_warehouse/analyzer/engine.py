"""Google's GoogleSQL (ZetaSQL) service, which its wheel ships as WebAssembly."""

from __future__ import annotations

import ctypes
import os
import platform
import re
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any

import wasmtime
from filelock import FileLock
from google._upb._message import SetAllowOversizeProtos
from google.protobuf.empty_pb2 import Empty
from zetasql.wasi._pb2.zetasql.local_service import local_service_pb2 as rpc
from zetasql.wasi._pb2.zetasql.proto import options_pb2
from zetasql.wasi._pb2.zetasql.public import options_pb2 as enums
from zetasql.wasi._pb2.zetasql.public import type_pb2

from lz_core.progress import Progress, silent

Proto = Any  # a protobuf message, inspected by reflection
_CATALOGS_KEPT = 12
_ANSWERS_KEPT = 4096
_ENABLED = """
    COLLATION_SUPPORT COLLATION_IN_WITH_RECURSIVE COLLATION_IN_EXPLICIT_CAST CREATE_TABLE_CLONE
    ALTER_COLUMN_SET_DATA_TYPE CREATE_VIEWS_WITH_COLUMN_OPTIONS INVERSE_TRIG_FUNCTIONS
    CREATE_EXTERNAL_TABLE_WITH_PARTITION_COLUMNS LIKE_ANY_SOME_ALL_ARRAY
"""
_DISABLED = """
    IMPLICIT_COERCION_STRING_LITERAL_TO_BYTES CHECK_CONSTRAINT DML_RETURNING FOR_UPDATE
    INSERT_ON_CONFLICT_CLAUSE LATERAL_JOIN TIMESTAMP_NANOS TIMESTAMP_PICOS TIMESTAMP_PRECISION
    LIMIT_OFFSET_EXPRESSIONS ARRAY_EQUALITY ARRAY_ORDERING UUID_TYPE GENERATED_COLUMNS
    IDENTITY_COLUMNS NULLIFZERO_ZEROIFNULL PI_FUNCTIONS
"""
_TEXT_VARIABLES = """
    error.message error.statement_text error.formatted_stack_trace script.job_id current_job_id
    last_job_id project_id dataset_id time_zone query_label
"""


def unwrap(node: Proto) -> Proto:
    """Step through the Any*Proto unions to the concrete node."""
    while node.DESCRIPTOR.name.startswith("Any"):
        node = node.ListFields()[0][1]
    return node


def kind(node: Proto) -> str:
    return str(node.DESCRIPTOR.name).removeprefix("AST").removesuffix("Proto")


def field_of(node: Proto, name: str) -> Any:
    """A field of a node or of the base class that declares it; None if there is none."""
    node = unwrap(node)
    while node is not None and not hasattr(node, name):
        node = getattr(node, "parent", None)
    return getattr(node, name, None)


def children(node: Proto) -> Iterator[Proto]:
    for field, value in node.ListFields():
        if field.name == "parent":
            yield from children(value)
        elif field.message_type and field.name != "parse_location_range":
            yield from map(unwrap, [value] if hasattr(value, "ListFields") else value)


def descendants(node: Proto) -> Iterator[Proto]:
    stack = [node]
    while stack:
        yield (node := stack.pop())
        stack.extend(children(node))


def spelled(path: Proto) -> tuple[str, ...]:
    return tuple(name.id_string for name in path.names)


class RejectedError(Exception):
    """A request that GoogleSQL refused."""


class Engine:
    """One instance of the service. It is not thread-safe."""

    def __init__(self, progress: Progress = silent) -> None:
        SetAllowOversizeProtos(True)  # or 30 chained || exceed protobuf's depth limit
        config = wasmtime.Config()
        config.shared_memory = True
        self._engine = wasmtime.Engine(config)
        self._module = _compiled_module(self._engine, progress)
        self._registered: dict[bytes, int] = {}
        self._analyzed = lru_cache(_ANSWERS_KEPT)(self._analyze)
        self._instantiate()

    @cached_property
    def language(self) -> Proto:
        return bigquery_language(self.call)

    def call(self, method: str, request: Proto, response_type: Proto = Empty) -> Proto:
        """Call a ZetaSqlLocalService method, such as Parse, Analyze or EvaluateQuery."""
        data = request.SerializeToString()
        block = self._run("wasm_malloc", 4 + len(data))  # the response's size, then the request
        ctypes.memmove(self._address(block + 4), data, len(data))
        try:
            result = self._run(f"ZetaSqlLocalService_{method}", block + 4, len(data), block)
        except (wasmtime.Trap, wasmtime.WasmtimeError) as error:
            self._instantiate()  # the heap cannot be trusted after a trap
            raise RejectedError("the GoogleSQL engine crashed on this input") from error
        size = int.from_bytes(self._read(block, 4), "little")
        self._run("wasm_free", block)
        if not result:
            text = self._read(
                self._run("wasm_get_last_error"), self._run("wasm_get_last_error_size")
            )
            raise RejectedError(re.sub(r"^Code: \d+, Message: ", "", text.decode(errors="replace")))
        reply = self._read(result, size)
        self._run("wasm_free", result)
        return response_type.FromString(reply)

    def analyze(self, request: Proto, catalog: Proto) -> Proto:
        """The resolved statement. Jobs share much of their text, so answers are remembered."""
        registration = rpc.RegisterCatalogRequest(simple_catalog=catalog)
        keys = (each.SerializeToString(deterministic=True) for each in (request, registration))
        return self._analyzed(*keys)

    def _analyze(self, request: bytes, registration: bytes) -> Proto:
        asked = rpc.AnalyzeRequest.FromString(request)
        catalog = rpc.RegisterCatalogRequest.FromString(registration)
        asked.registered_catalog_id = self.catalog_id(catalog)
        return self.call("Analyze", asked, rpc.AnalyzeResponse).resolved_statement

    def catalog_id(self, request: Proto) -> int:
        """Loading the built-ins is slow, so the catalogs used last stay registered."""
        key = request.SerializeToString(deterministic=True)
        number = self._registered.pop(key, None)
        if number is None:
            number = int(self.call("RegisterCatalog", request, rpc.RegisterResponse).registered_id)
        self._registered[key] = number
        if len(self._registered) > _CATALOGS_KEPT:
            oldest = self._registered.pop(next(iter(self._registered)))
            self.call("UnregisterCatalog", rpc.UnregisterRequest(registered_id=oldest))
        return number

    def _instantiate(self) -> None:
        wasi = wasmtime.WasiConfig()
        wasi.preopen_dir(str(files("tzdata") / "zoneinfo"), "/usr/share/zoneinfo")
        self._store = wasmtime.Store(self._engine)
        self._store.set_wasi(wasi)
        linker = wasmtime.Linker(self._engine)
        linker.define_wasi()
        self._exports: Any = linker.instantiate(self._store, self._module).exports(self._store)
        self._run("_initialize")
        self._registered = {}

    def _run(self, name: str, *arguments: int) -> int:
        return int(self._exports[name](self._store, *arguments) or 0) & 0xFFFFFFFF

    def _address(self, pointer: int) -> int:
        return ctypes.addressof(self._exports["memory"].data_ptr().contents) + pointer

    def _read(self, pointer: int, size: int) -> bytes:
        return ctypes.string_at(self._address(pointer), size)


def _compiled_module(engine: wasmtime.Engine, progress: Progress) -> wasmtime.Module:
    """The cache holds native code, so its folder is private."""
    folder = Path(os.environ.get("GOOGLESQL_CACHE") or Path.home() / ".cache/googlesql_check")
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    path = folder / f"{version('zetasql')}-{version('wasmtime')}-{platform.machine()}.cwasm"
    with FileLock(folder / "compile.lock"):
        if path.exists():
            try:
                return wasmtime.Module.deserialize_file(engine, str(path))
            except wasmtime.WasmtimeError:
                progress(f"{path} was made for another processor, or is cut short")
        progress("Compiling Google's analyzer, once; this takes a minute or two")
        module = wasmtime.Module(engine, (files("zetasql.wasi") / "zetasql.wasm").read_bytes())
        partial = path.with_suffix(".partial")
        partial.write_bytes(module.serialize())
        partial.replace(path)
        return module


def bigquery_language(call: Callable[[str, Proto, Proto], Proto]) -> Proto:
    """Language options as near to BigQuery's as the public build allows."""
    request = rpc.LanguageOptionsRequest(maximum_features=True)
    language = call("GetLanguageOptions", request, options_pb2.LanguageOptionsProto)
    features = {*language.enabled_language_features, *_features(_ENABLED)} - _features(_DISABLED)
    language.enabled_language_features[:] = sorted(features)
    language.product_mode = enums.PRODUCT_EXTERNAL
    language.ClearField("supported_statement_kinds")  # empty means all
    return language


def analyzer_options(language: Proto) -> Proto:
    options = options_pb2.AnalyzerOptionsProto(language_options=language)
    options.allow_undeclared_parameters = True
    options.error_message_mode = enums.ERROR_MESSAGE_ONE_LINE  # which gives the position
    options.system_variables.add(name_path=["row_count"], type={"type_kind": type_pb2.TYPE_INT64})
    for name in _TEXT_VARIABLES.split():
        options.system_variables.add(
            name_path=name.split("."), type={"type_kind": type_pb2.TYPE_STRING}
        )
    return options


def _features(names: str) -> set[int]:
    return {enums.LanguageFeature.Value(f"FEATURE_{name}") for name in names.split()}
