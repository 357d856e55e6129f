"""Findings of the TPT, FastLoad, MultiLoad, TPump and FastExport readers."""

from converters.findings import FindingCode, Severity, Topic


class UtilityCode(FindingCode):
    UTILITY_SCRIPT_INVALID = (
        Severity.BLOCKED,
        "A load utility's script has a syntax error, or uses something it does not define.",
        "Correct the script at the line given.",
    )
    UTILITY_FEATURE_UNSUPPORTED = (
        Severity.BLOCKED,
        "A command, operator or option that changes results has no translation.",
        "Rewrite that part as the message says.",
        Topic.NO_EQUIVALENT,
    )
    UTILITY_CUSTOM_MODULE = (
        Severity.BLOCKED,
        "Records pass through compiled code: an INMOD, an OUTMOD, an access module or a filter.",
        "Port the module's logic, and let the job read or write a plain file.",
        Topic.CUSTOM_MODULE,
    )
    UTILITY_VARIABLE_NEEDED = (
        Severity.BLOCKED,
        "A variable without a value decides the shape of the job.",
        "Give it a value with --var NAME=VALUE or --job-variables FILE.",
    )
    UTILITY_LIMIT_EXCEEDED = (
        Severity.BLOCKED,
        "Nesting, included files or variables go past a limit, or refer to themselves.",
        "Remove the cycle, or flatten the script.",
    )
    UTILITY_FILE_MISSING = (
        Severity.REVIEW,
        "A file that the script includes or takes variables from is not there.",
        "Put the file beside the script. If it only logs on, nothing is lost.",
    )
    UTILITY_SETTING_ASSUMED = (
        Severity.REVIEW,
        "The script leaves a setting open, and the output takes the usual one.",
        "Check the setting that the message names, or give it a value.",
    )
    UTILITY_OPTION_UNKNOWN = (
        Severity.REVIEW,
        "An attribute is not one that its operator is known to have, so it has no effect.",
        "Check its spelling. If it changed results on Teradata, port it.",
    )
    UTILITY_BEHAVIOUR_DIFFERS = (
        Severity.REVIEW,
        "The rows are the same, but a side effect of the utility is not reproduced.",
        "Check that nothing relies on the side effect that the message names.",
    )
    UTILITY_TEXT_IGNORED = (
        Severity.NOTE,
        "The utility never reads text that follows the end of the job.",
        "Nothing, unless that text was meant to run.",
    )
