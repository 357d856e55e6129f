import json


def examined(lz, tmp_path, project):
    (tmp_path / "lz.yaml").write_text(json.dumps(project))
    outcome = lz("doctor", "--json")
    failed = [each for each in outcome.json["checks"] if each["state"] == "failed"]
    assert outcome.code == (2 if failed else 0)
    assert all(each["fix"] for each in failed)
    return outcome, {each["subject"]: each["detail"] for each in failed}


def test_each_fault_is_named_and_hides_no_other(lz, tmp_path, source):
    source.execute("CREATE TABLE @orders (id INTEGER, changed DATE)")

    def pulled(table, connection="shop", **more):
        return {"database": {"connection": connection, "table": f"{source.schema}.{table}", **more}}

    feeds = {
        "good": pulled("orders", watermark="changed"),
        "no_table": pulled("lost"),
        "no_column": pulled("orders", watermark="updated"),
        "no_connection": pulled("orders", "other"),
        "dropped": {"file": "{date}/a.csv", "sensitive": {"email": "encrypt"}},
        "no_folder": {"file": "lost/{date}/a.csv"},
        "no_schema": {"file": "a.csv", "schema": "lost.sql"},
    }
    connections = {"unset": {"url_env": "LZ_NO_SUCH_URL"}, "shop": source.settings}
    project = {"connections": connections, "feeds": feeds, "jobs": ["lost.btq"]}

    _, failed = examined(lz, tmp_path, project)

    faulty = {f"feed {name}" for name in feeds if name.startswith("no_")}
    assert failed.keys() == faulty | {"connection unset", "keyset", "jobs"}
    assert "has no column updated" in failed["feed no_column"]
    assert "LZ_NO_SUCH_URL" in failed["connection unset"]
    assert not (tmp_path / ".lz").exists()


def test_a_refused_password_is_not_repeated(lz, tmp_path, teradata, monkeypatch):
    project = {"connections": {"edw": teradata.settings}}
    assert examined(lz, tmp_path, project)[1] == {}
    monkeypatch.setenv("TD_PASSWORD", "wrong-secret")
    outcome, failed = examined(lz, tmp_path, project)
    assert list(failed) == ["connection edw"]
    assert "wrong-secret" not in outcome.stdout + outcome.stderr
