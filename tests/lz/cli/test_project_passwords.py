from pathlib import Path

import pytest


@pytest.mark.parametrize("password", ["marigold", "Tr0ub4dor&3"])
def test_one_jobs_password_stays_out_of_all_that_another_leaves(lz, password):
    Path("a.btq").write_text(f".LOGON tdp/etl,{password}\nSEL 1;\n")
    Path("b.btq").write_text(f".OS false -u etl -p '{password}'\n.QUIT 8\n")
    Path("lz.yaml").write_text("jobs:\n  - {script: a.btq}\n  - {script: b.btq, os: skip}\n")

    ran = lz("migrate", "--date", "2025-01-31")

    listing = "SELECT table_name FROM balance_control.INFORMATION_SCHEMA.TABLES"
    ledger = "".join(
        lz("query", f"SELECT * FROM balance_control.{name}", "--json").stdout
        for (name,) in lz("query", listing, "--json").json["rows"]
    )
    assert "b.btq" in ledger
    assert password not in ledger + ran.stdout + ran.stderr
    written = (p for p in Path().rglob("*") if p.is_file() and p.suffix != ".btq")
    assert [p for p in written if password.encode() in p.read_bytes()] == []
