"""The findings of loads and exports."""

from converters.findings import FindingCode, Severity, Topic


class LoadCode(FindingCode):
    LOAD_TARGET_UNKNOWN = (
        Severity.REVIEW,
        "A load's table has no DDL, so its fields are stored as they are, with no key or rule.",
        "Convert the table's DDL with the script, or use `lz run`, which reads the warehouse.",
    )
    EXPORT_TYPES_UNKNOWN = (
        Severity.REVIEW,
        "An export reads a table that has no DDL, so its columns are written as plain text.",
        "Convert the table's DDL with the script, or use `lz run`, which reads the warehouse.",
    )
    EXPORT_LENGTH_BYTES = (
        Severity.NOTE,
        "FastExport's TEXT has binary numbers and dates, and a VARCHAR's length. So does lz's.",
        "Cast the column to CHAR(n) if the file's reader does not expect them.",
    )
    EXPORT_SPELLING = (
        Severity.REVIEW,
        "Delimited text has a value that lz writes as `-0.50` or `2024-03-05`. TPT may not.",
        "Compare a file that TPT wrote, or cast the column to VARCHAR in the query.",
    )
    LOAD_ODBC_SOURCE = (
        Severity.REVIEW,
        "A load reads another database, which lz reaches through SQLAlchemy.",
        "Put the database's URL in the environment variable that the finding names.",
        Topic.OTHER_SYSTEM,
    )
    LOAD_RECORD_BY_RECORD = (
        Severity.NOTE,
        "A load's records cannot be applied as a set, so large files will be slow.",
        "Load a staging table, and follow it with one INSERT ... SELECT, UPDATE or MERGE.",
        Topic.ROW_BY_ROW,
    )
    LOAD_STATEMENT = (
        Severity.BLOCKED,
        "A load has a statement that its utility cannot apply to a record.",
        "Use an INSERT of VALUES, or an UPDATE or DELETE of one table, with the layout's fields.",
    )
