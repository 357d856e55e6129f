"""The findings about shell wrappers."""

from converters.findings import FindingCode, Severity, Topic


class ShellCode(FindingCode):
    CALL_UNSUPPORTED = (
        Severity.BLOCKED,
        "A wrapper starts a utility through `eval`, `ssh` or the like, or in a way lz cannot read.",
        "Call the utility directly, or put `lz run` in its place by hand.",
        Topic.NO_EQUIVALENT,
    )
    LANGUAGE_UNSUPPORTED = (
        Severity.BLOCKED,
        "The wrapper is in csh, Perl, a Windows batch file or the like, which lz does not read.",
        "Move its scripts to files of their own, and call `lz exec` on their outputs by hand.",
        Topic.NO_EQUIVALENT,
    )
    CONVERTED_WHEN_RUN = (
        Severity.REVIEW,
        "The script exists only when the wrapper runs, so the wrapper calls `lz run` on it.",
        "Try it with real arguments. To convert it now, add the file, or give --var NAME=VALUE.",
        Topic.DYNAMIC_SQL,
    )
    SCRIPT_PASSED_ON = (
        Severity.REVIEW,
        "A here-document of Teradata's goes to a function or script, and is left as it is.",
        "Convert that script too: its own call of the utility then becomes `lz run`.",
    )
    OUTPUT_IS_READ = (
        Severity.REVIEW,
        "The wrapper reads what a utility prints, and lz prints other text.",
        "Test the exit code instead, or export the value to a file.",
    )
    DOCUMENT_UNCLOSED = (
        Severity.REVIEW,
        "A here-document's closing word has blanks around it, so the shell reads past it.",
        "Take the blanks out. Until then the rest of the wrapper is part of the here-document.",
    )
    LOGON_ASSUMED = (
        Severity.REVIEW,
        "A line that the shell fills in is taken, by its name, to be a logon, and is left out.",
        "If it holds more than a logon, write that out in the here-document.",
    )
    PASSWORD_REPLACED = (
        Severity.REVIEW,
        "A password in a wrapper is replaced by a variable of the environment.",
        "Set the variable if another program needs the password. lz does not.",
    )
    FILE_SOURCED = (
        Severity.NOTE,
        "The wrapper sources a file. The new wrapper does too, by the same path.",
        "Keep the file at that path, or its converted form if it calls a utility itself.",
    )
    CALLS_NO_UTILITY = (
        Severity.NOTE,
        "The shell script calls no Teradata utility itself, so it is copied.",
        "None is needed.",
    )
