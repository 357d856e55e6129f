"""The findings about macros, stored procedures and SQL functions."""

from __future__ import annotations

from converters.findings import FindingCode, Severity, Topic, UntranslatableError, no_translation


class RoutineCode(FindingCode):
    ROUTINE_UNSUPPORTED = (
        Severity.BLOCKED,
        "A routine, or a statement in it, has no translation.",
        "Port it by hand. docs/reference/procedures.md lists what converts.",
        Topic.NO_EQUIVALENT,
    )
    ROUTINE_INVALID = (
        Severity.BLOCKED,
        "A routine uses a name that it does not declare, or a call does not fit its routine.",
        "Correct the source, or supply the routine's current definition.",
    )
    FUNCTION_OVERLOADED = (
        Severity.BLOCKED,
        "Two functions of one name take different types, and BigQuery keeps one for each name.",
        "Rename one of them, or DROP FUNCTION the one that is outdated.",
    )
    DYNAMIC_SQL_UNKNOWN = (
        Severity.BLOCKED,
        "The text of a dynamic statement exists only at run time, so it cannot be translated.",
        "Make the routine build GoogleSQL, or write out the statements that it generates.",
        Topic.GENERATED_SQL,
    )
    DYNAMIC_SQL_NAMES = (
        Severity.REVIEW,
        "A dynamic statement is translated, but gets names at run time, so no DDL is applied.",
        "Check the tables that it can meet. A value that is not a plain name fails the statement.",
        Topic.DYNAMIC_SQL,
    )
    ROUTINE_UNKNOWN = (
        Severity.REVIEW,
        "A routine that is called has no definition, so its arguments are passed as they are.",
        "Add the output of SHOW MACRO, SHOW PROCEDURE or SHOW FUNCTION to the converted files.",
    )
    NO_ROWS_CHANGED = (
        Severity.NOTE,
        "An UPDATE or DELETE that finds no row runs the NOT FOUND handler, as in Teradata.",
        "None is needed, unless the handler was only meant for FETCH or SELECT INTO.",
    )
    DYNAMIC_SQL_CONVERTED = (
        Severity.NOTE,
        "The text of a dynamic statement is known, so it is now an ordinary statement.",
        "Edit the statement in the output, not the text that the routine still builds.",
        Topic.DYNAMIC_SQL,
    )


def unsupported(what: str, line: int | None = None) -> UntranslatableError:
    return no_translation(RoutineCode.ROUTINE_UNSUPPORTED, what, line)


def invalid(message: str, line: int | None = None) -> UntranslatableError:
    return UntranslatableError(RoutineCode.ROUTINE_INVALID, message, line)
