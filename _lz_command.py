"""The entry point of the `lz` command, under a name that no package of a user's has."""

import sys
from pathlib import Path


def main() -> None:
    sys.path.insert(0, str(Path(__file__).parent))
    import lz.cli  # noqa: F401  (it finds lz's other packages beside itself)

    del sys.path[0]
    from lz.cli import app

    app.main()
