"""Play the shop's own system: make one day's changes to shop.db. `python advance.py 2025-06-02`."""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path

here = Path(__file__).parent
changes = (here / "days" / f"{sys.argv[1]}.sql").read_text(encoding="utf-8")
with closing(sqlite3.connect(here / "shop.db")) as database:
    database.executescript(f"BEGIN; {changes} COMMIT;")
