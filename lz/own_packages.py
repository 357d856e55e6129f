"""The packages behind `lz`, and what happens when a user's own packages have their names."""

import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path

PACKAGES = (
    "balance_control",
    "converters",
    "landing_zone",
    "lz_core",
    "lz_warehouse",
    "pipelines",
)
_HOME = Path(__file__).parents[1]


class _Finder:
    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [str(_HOME)]) if name in PACKAGES else None


def prefer_own_packages() -> None:
    """For the command. `sys.path` and PYTHONPATH stay as they are, for the user's own commands."""
    sys.meta_path.insert(0, _Finder())


def require_own_packages() -> None:
    """For a user's program, which keeps its packages: refuse if one of them hides one of lz's."""
    for name in PACKAGES:
        spec = find_spec(name)
        found = spec and (spec.origin or next(iter(spec.submodule_search_locations or ()), None))
        if found and Path(found).resolve() != (_HOME / name / "__init__.py").resolve():
            from lz_core.errors import LzError

            raise LzError(
                f"the package `{name}` at {found} hides lz's package of that name: rename it, "
                "or use the command `lz`, which works beside it"
            )
