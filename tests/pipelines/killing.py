"""Stop the work at one of its writes, as a kill or a full disk would."""

import itertools

from landing_zone.store import LocalStore


class Killed(BaseException):
    pass


def kill_at_write(patch, workspace, fatal, failure=Killed):
    """From that write on, nothing more reaches the store or the warehouse."""
    writes = itertools.count(1)

    def guard(owner, name, is_write=lambda *arguments: True):
        original = getattr(owner, name)

        def guarded(self, *arguments):
            if is_write(*arguments) and next(writes) >= fatal:
                raise failure
            return original(self, *arguments)

        patch.setattr(owner, name, guarded)

    warehouse = type(workspace.warehouse)
    guard(LocalStore, "create")
    guard(LocalStore, "delete")
    guard(warehouse, "add_parquet")
    guard(warehouse, "remove_parquet")
    guard(warehouse, "run", lambda sql: not sql.startswith("SELECT"))
