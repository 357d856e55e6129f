"""Move a Teradata warehouse's feeds and jobs to Google Cloud, and prove that the results match.

    import lz

    project = lz.open_project("retail")
    day = lz.migrate(date="2025-03-03", project=project)
    print(day.passed, lz.query("SELECT * FROM mart.daily_sales", project=project).rows)

Each command of `lz` is a function here, with the command's name and options. A function follows
the rules of its `project`, which by default is the one around the current folder. It prints
nothing, and returns a `Result`. It raises `LzError` if it cannot do its work.

In the signatures, `AnyPath` is a string or a path, and `Paths` is one or several of those. `Names`
is one string or several, and `Date` is a date or text such as "2025-03-03".
"""

import ast as _ast
from importlib import import_module as _import_module
from pathlib import Path as _Path

from lz.own_packages import require_own_packages as _require_own_packages

# The stub is the one list of exports: type checkers read it, and each name is loaded on first use.
_MODULE_OF = {
    alias.name: str(node.module)
    for node in _ast.parse(_Path(__file__).with_suffix(".pyi").read_bytes()).body
    if isinstance(node, _ast.ImportFrom)
    for alias in node.names
}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> object:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'lz' has no attribute {name!r}")
    if _MODULE_OF[name] != "lz_core.errors":  # `except lz.LzError` must catch this refusal too
        _require_own_packages()
    globals()[name] = getattr(_import_module(_MODULE_OF[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
