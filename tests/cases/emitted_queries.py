"""Find a script's own queries with Google's parser."""

from dataclasses import dataclass

from zetasql.wasi._pb2.zetasql.local_service import local_service_pb2 as rpc

from converters.googlesql.protocol import EXIT_COLUMN, REMARK_COLUMN
from lz_warehouse.analyzer.engine import descendants, field_of, kind, spelled
from tests.reference_evaluator import shared_engine


@dataclass(frozen=True)
class Query:
    sql: str
    tables: frozenset
    is_ordered: bool


def queries_of(script):
    engine = shared_engine()
    request = rpc.ParseRequest(sql_statement=script, options=engine.language, allow_script=True)
    tree = engine.call("Parse", request, rpc.ParseResponse).parsed_script
    queries = [
        Query(_text(node, script), _tables(node), node.query.HasField("order_by"))
        for node in descendants(tree)
        if kind(node) == "QueryStatement"
    ]
    return [q for q in queries if EXIT_COLUMN not in q.sql and REMARK_COLUMN not in q.sql]


def _text(node, script):
    span = field_of(node, "parse_location_range")
    return script.encode()[span.start : span.end].decode()


def _tables(query):
    nodes = list(descendants(query))
    paths = (node for node in nodes if kind(node) == "TablePathExpression")
    names = {".".join(spelled(node.path_expr)) for node in paths if node.HasField("path_expr")}
    return frozenset(names - {n.alias.id_string for n in nodes if kind(n) == "AliasedQuery"})
