"""An operator as one APPLY uses it: a definition or a template, with its attributes' values."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum

from converters.findings import Finding, UntranslatableError
from converters.lexing.tokens import placeholder, unset_variable
from converters.tpt.syntax import Attribute, OperatorUse, SchemaDefinition, Script, Text
from converters.tpt.variables import JobVariables, TptCursor
from converters.utilities.codes import UtilityCode
from converters.utilities.cursor import invalid, needs_value, require_value, whole_number


class OperatorKind(StrEnum):
    FILE_READER = "DataConnector producer"
    FILE_WRITER = "DataConnector consumer"
    LOAD = "Load"
    UPDATE = "Update"
    STREAM = "Stream"
    INSERTER = "Inserter"
    EXPORT = "Export"
    SELECTOR = "Selector"
    DDL = "DDL"
    ODBC = "ODBC"
    OS_COMMAND = "OS Command"


_TYPES = {kind.upper(): kind for kind in OperatorKind} | {"UPDATE STANDALONE": OperatorKind.UPDATE}
# A template takes an attribute from the job variable with the first of its prefixes that has one.
_READER = (OperatorKind.FILE_READER, ("FileReader", "DCP", "Source"))
_WRITER = (OperatorKind.FILE_WRITER, ("FileWriter", "DCC", "Target"))
_TEMPLATES = {
    "$FILE_READER": _READER,
    "$DATACONNECTOR_PRODUCER": _READER,
    "$FILE_WRITER": _WRITER,
    "$DATACONNECTOR_CONSUMER": _WRITER,
    "$LOAD": (OperatorKind.LOAD, ("Load", "Target")),
    "$UPDATE": (OperatorKind.UPDATE, ("Update", "Target")),
    "$DELETER": (OperatorKind.UPDATE, ("Deleter", "Target")),
    "$STREAM": (OperatorKind.STREAM, ("Stream", "Target")),
    "$INSERTER": (OperatorKind.INSERTER, ("Inserter", "Target")),
    "$EXPORT": (OperatorKind.EXPORT, ("Export", "Source")),
    "$SELECTOR": (OperatorKind.SELECTOR, ("Selector", "Source")),
    "$DDL": (OperatorKind.DDL, ("DDL", "Target")),
    "$ODBC": (OperatorKind.ODBC, ("ODBC",)),
    "$OS_COMMAND": (OperatorKind.OS_COMMAND, ("OSCommand", "OS")),
}


@dataclass(frozen=True, slots=True)
class Operator:
    kind: OperatorKind
    name: str
    line: int
    schema: SchemaDefinition | None
    instances: str
    attributes: Mapping[str, Attribute]  # by lower-case name
    prefixes: tuple[str, ...]  # empty unless it is a template
    variables: JobVariables

    def values(self, name: str) -> tuple[Text, ...]:
        if attribute := self.attributes.get(name.lower()):
            return attribute.values
        for prefix in (*self.prefixes, "") if self.prefixes else ():
            if self.variables.has(prefix + name):
                cursor = TptCursor(self.variables.value(prefix + name, self.line), self.line)
                return cursor.values()
        return ()

    def text(self, name: str) -> str | None:
        """An attribute's value; None if it is unassigned or empty."""
        values = self.values(name)
        return (values[0].value or None) if values else None

    def trimmed(self, name: str) -> str | None:
        return (self.text(name) or "").strip() or None

    def required(self, name: str) -> str:
        if value := self.trimmed(name):
            return value
        if self.prefixes:
            return placeholder(self.prefixes[0] + name)
        raise invalid(f"the operator {self.name} needs the attribute {name}", self.line)

    def line_of(self, name: str) -> int:
        values = self.values(name)
        return values[0].line if values else self.line

    def number(self, name: str) -> int | None:
        value = self.trimmed(name)
        return None if value is None else whole_number(value, name, self.line_of(name))

    def choice(self, name: str, *choices: str) -> str | None:
        """The first of `choices` that the value starts, as TPT lets Y stand for Yes."""
        value = self.trimmed(name)
        if value is None:
            return None
        require_value(value, name, self.line_of(name))
        for choice in choices:
            if choice.lower().startswith(value.lower()):
                return choice
        raise invalid(f"{name} must be one of {', '.join(choices)}", self.line_of(name))

    def flag(self, name: str, default: bool = False) -> bool:
        choice = self.choice(name, "Yes", "No", "YesWithoutLog")
        return default if choice is None else choice != "No"


def resolve_operator(use: OperatorUse, script: Script, variables: JobVariables) -> Operator:
    schema, attributes = use.schema, use.attributes
    prefixes: tuple[str, ...] = ()
    if definition := script.operators.get(use.name.lower()):
        kind = _TYPES.get(definition.type)
        schema = schema or definition.schema
        attributes = definition.attributes + attributes
    elif use.name.startswith("$") and not unset_variable(use.name):
        kind, prefixes = _TEMPLATES.get(use.name.upper(), (None, ()))
    else:
        raise _undefined("operator", use.name, use.line)
    if kind is None:
        raise custom_operator(use)
    if isinstance(schema, str):
        if schema.lower() not in script.schemas:
            raise _undefined("schema", schema, use.line)
        schema = script.schemas[schema.lower()]
    by_name = {attribute.name.lower(): attribute for attribute in attributes}
    return Operator(kind, use.name, use.line, schema, use.instances, by_name, prefixes, variables)


def custom_operator(use: OperatorUse) -> UntranslatableError:
    message = (
        f"the operator {use.name} runs compiled code (an INMOD, OUTMOD, filter or custom "
        "operator): port what it does to each record into the SELECT list or a Beam transform, "
        "and use a DataConnector operator on a plain file"
    )
    return UntranslatableError(UtilityCode.UTILITY_CUSTOM_MODULE, message, use.line)


def _undefined(what: str, name: str, line: int) -> UntranslatableError:
    if variable := unset_variable(name):
        return needs_value(variable, f"the {what}'s name", line)
    return invalid(f"the {what} {name} is not defined", line)


def _names(text: str) -> frozenset[str]:
    return frozenset(text.lower().split())


_WITHOUT_EFFECT = _names("""
    AccountId AmpCheck ArraySupport BlockSize BufferMaxSize BufferSize Buffers CheckpointRowCount
    ConnectString ConnectionString DataBlockSize DataEncryption DriverManagerPath DropLogTable
    DropMacro DropWorkTable IOBufferSize Instances LogSQL LogTable LogonMech LogonMechData
    MacroCharSet MacroDatabase MaxSessions MinSessions MultipleReaders NotifyExitIsDLL NotifyLevel
    NotifyMethod NotifyString OperatorCommandID Pack PackMaximum Periodicity PrivateLogName
    QueryBandSessInfo QueueErrorTable Rate RecordErrorVerbosity RecordsPerBuffer
    ReplicationOverride Robust RoleName RowsPerInstance SpoolMode TASMFASTFAIL TdpId TenacityHours
    TenacitySleep Timeout TraceLevel TreatDBSRestartAsFatal UnicodePassThrough UserName
    UserPassword VigilMaxFiles WorkTable AccessModuleInitStr AMPCheck LobDirectoryPath
    LobFileBaseName LobFileExtension ArchiveFatal VigilNoticeFileName VigilWaitTime
""")
_FILE = """
    CloseQuoteMark DirectoryPath EscapeQuoteDelimiter EscapeTextDelimiter FileName Format
    IndicatorMode OpenMode OpenQuoteMark QuotedData TextDelimiter TextDelimiterHex TrimChar
    TrimColumns
"""
_READING = """
    AcceptExcessColumns AcceptMissingColumns ErrorLimit FileList NullColumns RecordErrorFileName
    RowErrFileName SkipRows SkipRowsEveryFile TruncateColumnData
"""
_SESSION = "DateForm WorkingDatabase "
_LOADING = _SESSION + "ErrorLimit ErrorTable1 ErrorTable2 TargetTable "
_HONOURED = {
    OperatorKind.FILE_READER: _names(_FILE + _READING),
    OperatorKind.FILE_WRITER: _names(_FILE),
    OperatorKind.LOAD: _names(_LOADING + "WildcardInsert"),
    OperatorKind.UPDATE: _names(_LOADING + "DeleteTask"),
    OperatorKind.STREAM: _names(_SESSION + "AppendErrorTable ErrorLimit ErrorTable TargetTable"),
    OperatorKind.INSERTER: _names(_SESSION + "TargetTable"),
    OperatorKind.EXPORT: _names(_SESSION + "OutLimit SelectStmt"),
    OperatorKind.SELECTOR: _names(_SESSION + "ReportModeOn SelectStmt"),
    OperatorKind.DDL: _names(_SESSION + "ErrorList"),
    OperatorKind.ODBC: _names("DSNName SelectStmt"),
    OperatorKind.OS_COMMAND: _names("IgnoreError OsCmd"),
}


@dataclass(frozen=True, slots=True)
class _Effect:
    """What an attribute does that the output does not, unless it has a harmless value."""

    code: UtilityCode
    message: str
    harmless: tuple[str, ...] = ()


_NO, _YES = ("n", "no"), ("y", "yes")
_DIFFERS, _BLOCKS = UtilityCode.UTILITY_BEHAVIOUR_DIFFERS, UtilityCode.UTILITY_FEATURE_UNSUPPORTED
_WATCHES = _Effect(_DIFFERS, "watches a folder: the job reads the files that are there, once")
_EFFECTS = {
    "accessmodulename": _Effect(
        UtilityCode.UTILITY_CUSTOM_MODULE,
        "moves records through an access module: port the transfer that it does (a pipe, queue "
        "or object store) so that the data is a file, and name that file in FileName",
    ),
    "appenddelimiter": _Effect(_BLOCKS, "is not written: select one more, empty, column", _NO),
    "archivedirectorypath": _Effect(_DIFFERS, "moves no file: each input is kept as a snapshot"),
    "droperrortable": _Effect(_DIFFERS, "is not kept: empty error tables are dropped", _YES),
    "enablescan": _Effect(_BLOCKS, "makes * a plain character: rename the file", _YES),
    "filesizemax": _Effect(_DIFFERS, "is not kept: all rows go to one file"),
    "ignoremaxdecimaldigits": _Effect(_DIFFERS, "is not kept: decimals keep their digits", _NO),
    "maxdecimaldigits": _Effect(_DIFFERS, "is not kept: decimals keep their digits", ("38",)),
    "notifyexit": _Effect(_DIFFERS, "is not called: watch the ledger instead"),
    "pauseacq": _Effect(_BLOCKS, "spreads one load over several jobs: join them by UNION ALL", _NO),
    "sqlcmdfilename": _Effect(_BLOCKS, "is not read: put the file's statements in the APPLY"),
    "timezonesessinfo": _Effect(_BLOCKS, "is not kept: remove it and set the site's time zone"),
    "transactionmode": _Effect(_BLOCKS, "is not kept: remove it and set the site's session mode"),
    "truncatedata": _Effect(_DIFFERS, "is not kept: blanks at the end of a value stay", _NO),
    "vigilelapsedtime": _WATCHES,
    "vigilstarttime": _WATCHES,
    "vigilstoptime": _WATCHES,
    "vigilsortfield": _Effect(_DIFFERS, "is not kept: files load in name order", ("name", "none")),
}


def attribute_findings(operator: Operator) -> Iterator[Finding]:
    """A finding for each attribute that is not honoured and has an effect on results."""
    for name, line in _assigned(operator):
        key = name.lower()
        value = operator.trimmed(name)
        if value is None or key in _WITHOUT_EFFECT or key in _HONOURED[operator.kind]:
            continue
        if key not in _EFFECTS:
            message = f"the {operator.kind} operator has no attribute {name}, so it is left out"
            yield Finding(UtilityCode.UTILITY_OPTION_UNKNOWN, line, message)
        elif value.lower() not in _EFFECTS[key].harmless:
            yield Finding(_EFFECTS[key].code, line, f"{name} {_EFFECTS[key].message}")


def _assigned(operator: Operator) -> Iterator[tuple[str, int]]:
    """Attributes in the script, and those that job variables give to a template."""
    for attribute in operator.attributes.values():
        yield attribute.name, attribute.line
    for variable in operator.variables.names if operator.prefixes else ():
        for prefix in (*operator.prefixes, ""):
            name = variable[len(prefix) :]
            if not variable.lower().startswith(prefix.lower()) or not name:
                continue
            is_own = prefix == operator.prefixes[0] and not operator.variables.is_cited(variable)
            if is_own or name.lower() in _EFFECTS:
                yield name, operator.line
