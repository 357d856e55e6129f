"""Every scalar function and operator that the engine allows."""

from lz_warehouse.embedded.functions import (
    arithmetic,
    collections,
    comparisons,
    dates,
    json,
    strings,
)
from lz_warehouse.embedded.functions.signatures import Function

LIBRARY: dict[str, Function] = {}
for _module in (comparisons, arithmetic, collections, strings, dates, json):
    for _name, _function in _module.FUNCTIONS.items():
        LIBRARY.setdefault(_name, Function(_name, [], _function.keywords))
        LIBRARY[_name].overloads += _function.overloads

# BigQuery has these, so a call is refused and not reported as a mistake that a handler could catch.
_NOT_IMPLEMENTED = """
    APPROX_QUANTILES APPROX_TOP_COUNT APPROX_TOP_SUM ARRAY_SLICE COLLATE CONTAINS_SUBSTR
    COSINE_DISTANCE COT COTH CSC CSCH DATE_BUCKET DATETIME_BUCKET EUCLIDEAN_DISTANCE FROM_BASE32
    IFERROR ISERROR JSON_ARRAY JSON_ARRAY_APPEND JSON_ARRAY_INSERT JSON_FLATTEN
    JSON_KEYS JSON_OBJECT JSON_REMOVE JSON_SET JSON_STRIP_NULLS LAX_BOOL LAX_FLOAT64 LAX_INT64
    LAX_STRING NULLIFERROR SEARCH SEC SECH TIMESTAMP_BUCKET TO_BASE32 TYPEOF
"""
NOT_IMPLEMENTED = frozenset(_NOT_IMPLEMENTED.split())
