"""An import finder that takes lz's packages from lz, though a user's have the same names."""

import sys
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

PACKAGES = (
    "balance_control",
    "converters",
    "landing_zone",
    "lz_core",
    "lz_warehouse",
    "pipelines",
)


class _Finder:
    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name not in PACKAGES:
            return None
        return PathFinder.find_spec(name, [str(Path(__file__).parents[1])])


def prefer_own_packages() -> None:
    """`sys.path` and PYTHONPATH stay as they are, for other imports and the user's commands."""
    sys.meta_path.insert(0, _Finder())
