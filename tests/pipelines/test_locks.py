from pathlib import Path

import pytest

from landing_zone.store import LocalStore
from lz_core.errors import LzError
from lz_core.progress import silent
from pipelines import locks
from pipelines.locks import SILENT_SECONDS, is_locked, lease, lock
from pipelines.workspace import Workspace


def test_a_second_holder_waits_for_as_long_as_the_first_lives(tmp_path, monkeypatch):
    store, waits, said = LocalStore(tmp_path), [], []
    holding = lease(store, silent, "")
    first = holding.__enter__()

    def wait(seconds):
        waits.append(seconds)
        first.renew() if sum(waits) < 3 * SILENT_SECONDS else holding.__exit__(None, None, None)

    monkeypatch.setattr(locks, "sleep", wait)
    with lease(store, said.append, "Waiting"):
        assert (sum(waits) >= 3 * SILENT_SECONDS, len(said)) == (True, 1)


def test_a_silent_holder_loses_its_lease_and_learns_of_it(tmp_path, monkeypatch):
    store, waits = LocalStore(tmp_path), []
    monkeypatch.setattr(locks, "sleep", waits.append)
    with lease(store, silent, "") as first, lease(store, silent, "") as second:
        assert sum(waits[:-1]) < SILENT_SECONDS <= sum(waits)
        second.renew()
        with pytest.raises(LzError, match="taken over"):
            first.renew()


def test_a_lock_on_gcp_is_seen_from_another_machine(gcp, tmp_path):
    here, there = (Workspace(tmp_path / name, gcp=gcp) for name in ("here", "there"))
    with lock(here, "runner", ""):
        assert (is_locked(there, "runner"), is_locked(there, "other")) == (True, False)
    assert not is_locked(there, "runner")


def test_a_job_on_gcp_waits_for_another_that_changes_its_table(lz, gcp, gcp_yaml, monkeypatch):
    Path("lz.yaml").write_text(gcp_yaml)
    Path("job.btq").write_text("CREATE TABLE s.t (n INTEGER);")
    other = lock(Workspace(Path("there"), gcp=gcp), "table-s.t", "")
    other.__enter__()
    monkeypatch.setattr(locks, "sleep", lambda seconds: other.__exit__(None, None, None))
    result = lz("run", "job.btq", "--target", "gcp")
    assert (result.code, "another job that changes s.t" in result.stderr) == (0, True)
