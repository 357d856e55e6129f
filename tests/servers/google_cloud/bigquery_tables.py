"""BigQuery's datasets, tables and routines over REST, and what its loads ask of Parquet."""

import hashlib
import json
from contextlib import ExitStack
from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq

from lz_core.names import TableName
from lz_warehouse.embedded import EmbeddedWarehouse
from lz_warehouse.embedded.storage.entries import EntryKind
from lz_warehouse.interface import Field, Namespace, ObjectName
from tests.servers.google_cloud import wire
from tests.servers.google_cloud.rest import ApiError, RestServer, route
from tests.servers.google_cloud.scripts import Limits, ServiceError, denial

PROJECT = "/bigquery/v2/projects/([^/]+)"
DATASET = f"{PROJECT}/datasets/([^/]+)"
_LOADS_AS = {
    "int": ("INTEGER",),
    "double": ("FLOAT",),
    "bool": ("BOOLEAN",),
    "string": ("STRING",),
    "binary": ("BYTES",),
    "date32": ("DATE",),
    "time64[us": ("TIME",),
    "timestamp[us": ("TIMESTAMP", "DATETIME"),
    "decimal": ("NUMERIC", "BIGNUMERIC"),
}


def invalid(message):
    return ApiError(400, "invalid", message)


def only(resource, members):
    """What the server does not act on is refused, so that no test passes by its silence."""
    if unknown := resource.keys() - set(members.split()):
        raise NotImplementedError(unknown)


class BigQueryTables(RestServer):
    def __init__(self, folder, storage, project, location, clock):
        super().__init__()
        self.project, self.location = project, location
        self.clock = clock
        self.limits = Limits(self.clock)
        self.denied = set()  # permissions, such as bigquery.datasets.create
        self.warehouse = EmbeddedWarehouse(folder)
        self.statements = []  # each query's session, or None, and its text
        self.elsewhere = {}  # the locations of datasets that are not in `location`
        self._storage, self._external = storage, {}
        self._open = ExitStack()
        self._catalog = self._open.enter_context(self.warehouse.session()).catalog
        self._catalog.connection.hold(self._catalog.connection.database.main)

    def __exit__(self, *exception):
        self._open.close()
        super().__exit__(*exception)

    def _require(self, project, dataset=None):
        if project != self.project:
            raise ApiError(404, "notFound", f"Not found: Project {project}")
        if dataset and not self._catalog.find(EntryKind.SCHEMA, TableName(dataset, "")):
            raise ApiError(404, "notFound", f"Not found: Dataset {project}:{dataset}")

    def _entries(self, project, dataset, kind):
        self._require(project, dataset)
        return [each for each in self._catalog.entries(dataset) if each.kind.namespace is kind]

    def _entry(self, project, dataset, name, kind):
        self._require(project, dataset)
        entry = self._catalog.find(kind, TableName(dataset, name))
        if entry is None:
            what = "Table" if kind is EntryKind.TABLE else "Routine"
            raise ApiError(404, "notFound", f"Not found: {what} {project}:{dataset}.{name}")
        return entry

    @route("GET", f"{PROJECT}/datasets")
    def list_datasets(self, request, project):
        names = [each.name.dataset for each in self._entries(project, None, EntryKind.SCHEMA)]
        return self.page(request, [self._dataset(name) for name in names], "datasets")

    @route("GET", DATASET)
    def get_dataset(self, request, project, dataset):
        self._require(project, dataset)
        return self._dataset(dataset)

    @route("POST", f"{PROJECT}/datasets")
    def insert_dataset(self, request, project):
        name = request.json["datasetReference"]["datasetId"]
        if "bigquery.datasets.create" in self.denied:
            raise ApiError(403, "accessDenied", denial(project, "bigquery.datasets.create"))
        if self._catalog.find(EntryKind.SCHEMA, TableName(name, "")):
            raise ApiError(409, "duplicate", f"Already Exists: Dataset {project}:{name}")
        self.elsewhere[name] = request.json.get("location", "US")
        self.warehouse.run(f"CREATE SCHEMA `{name}`")
        return self._dataset(name)

    def _dataset(self, name):
        reference = {"projectId": self.project, "datasetId": name}
        return {"datasetReference": reference, "location": self.elsewhere.get(name, self.location)}

    @route("GET", f"{DATASET}/routines")
    def list_routines(self, request, project, dataset):
        shown = ("routineReference", *request.query.get("readMask", "routineType").split(","))
        entries = self._entries(project, dataset, EntryKind.FUNCTION)
        whole = (wire.routine_resource(each, project) for each in entries)
        listed = [{key: each[key] for key in shown if key in each} for each in whole]
        return self.page(request, listed, "routines")

    @route("GET", f"{DATASET}/routines/([^/]+)")
    def get_routine(self, request, project, dataset, name):
        return wire.routine_resource(
            self._entry(project, dataset, name, EntryKind.FUNCTION), project
        )

    @route("GET", f"{DATASET}/tables")
    def list_tables(self, request, project, dataset):
        entries = self._entries(project, dataset, EntryKind.TABLE)
        listed = [
            {
                key: wire.table_resource(each, project)[key]
                for key in ("id", "tableReference", "type")
            }
            | {"creationTime": _creation_time(each)}
            for each in entries
        ]
        return self.page(request, listed, "tables")

    @route("GET", f"{DATASET}/tables/([^/]+)")
    def get_table(self, request, project, dataset, name):
        entry = self._entry(project, dataset, name, EntryKind.TABLE)
        table = wire.table_resource(entry, project)
        if entry.kind is EntryKind.EXTERNAL:
            table["externalDataConfiguration"] = self._external[entry.name]
        if entry.kind is EntryKind.TABLE:
            count = self._catalog.connection.read(
                f"SELECT COUNT(*) FROM {self._catalog.scan(entry)}"
            )
            table["numRows"] = str(count[0][0])
            # As on the service, the same rows in a table that was made again have another time.
            version = self.warehouse.state(ObjectName(Namespace.TABLE, entry.name)).version
            table["creationTime"] = _creation_time(entry)
            table["lastModifiedTime"] = str(int(version[:10], 16))
        return table | {"etag": hashlib.md5(json.dumps(table).encode()).hexdigest()}

    @route("POST", f"{DATASET}/tables")
    def insert_table(self, request, project, dataset):
        table = request.json
        only(
            table,
            "tableReference labels schema timePartitioning clustering externalDataConfiguration",
        )
        name = TableName(dataset, table["tableReference"]["tableId"])
        self._require(project, dataset)
        if self._catalog.find(EntryKind.TABLE, name):
            raise ApiError(409, "duplicate", f"Already Exists: Table {project}:{name}")
        columns = ", ".join(map(wire.column_sql, table["schema"]["fields"]))
        ddl = f"CREATE TABLE {name.sql} ({columns})"
        self.statements.append((None, ddl))
        if "externalDataConfiguration" in table:
            self.point_at_files(name, table)
        else:
            if partitioning := table.get("timePartitioning"):
                ddl += f" PARTITION BY {partitioning['field']}"
            if clustering := table.get("clustering"):
                ddl += f" CLUSTER BY {', '.join(clustering['fields'])}"
            self.warehouse.run(ddl)
        return self.get_table(request, project, dataset, name.name)

    @route("PATCH", f"{DATASET}/tables/([^/]+)")
    def patch_table(self, request, project, dataset, name):
        only(request.json, "schema externalDataConfiguration")
        old = self.get_table(request, project, dataset, name)
        if request.headers.get("If-Match", old["etag"]) != old["etag"]:
            raise ApiError(412, "conditionNotMet", "Precondition check failed.")
        try:
            self.limits.count(TableName(dataset, name), "update")
        except ServiceError as error:
            raise ApiError(403, error.reason, error.message) from None
        self.point_at_files(TableName(dataset, name), old | request.json)
        return self.get_table(request, project, dataset, name)

    def point_at_files(self, name, table):
        config, fields = table["externalDataConfiguration"], table["schema"]["fields"]
        only(config, "sourceFormat sourceUris decimalTargetTypes ignoreUnknownValues")
        files = self._parquet_files(config, fields)
        if name in self._external:
            self.warehouse.remove_parquet(name, "files")
        self.warehouse.add_parquet(name, columns_of(fields), files, "files")
        self._external[name] = config

    def _parquet_files(self, config, fields):
        uris, files = config.get("sourceUris", ()), []
        if config.get("sourceFormat") != "PARQUET" or not 0 < len(uris) <= 10_000:
            raise invalid("Between 1 and 10000 source URIs of Parquet files must be given.")
        types = {field["name"].lower(): field["type"] for field in fields}
        for uri in uris:
            files.append(self._storage.file_of(uri))
            if files[-1] is None:
                raise ApiError(404, "notFound", f"Not found: URI {uri}")
            for column in pq.read_schema(files[-1]):
                if column.name.lower() in types:
                    _check_column(column, types[column.name.lower()], config)
                elif not config.get("ignoreUnknownValues"):
                    raise invalid(f"Cannot add fields (field: {column.name})")
        return list(map(str, files))


def _creation_time(entry):
    return str(int(1000 * datetime.fromisoformat(entry.created).timestamp()))


def columns_of(fields):
    return [Field(field["name"], wire.type_sql(field)) for field in fields]


def _check_column(column, wanted, config):
    held = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    allowed = next((to for start, to in _LOADS_AS.items() if str(held).startswith(start)), ())
    if pa.types.is_decimal(held) and "BIGNUMERIC" not in config.get("decimalTargetTypes", ()):
        allowed = ("NUMERIC",)
    if (
        wanted not in allowed
        and {"INT64": "INTEGER", "FLOAT64": "FLOAT", "BOOL": "BOOLEAN"}.get(wanted) not in allowed
    ):
        raise invalid(
            f"Parquet column '{column.name}' has type {held}, which does not match {wanted}"
        )
