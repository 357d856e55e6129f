from converters.dispatch import convert_statement
from converters.statements.batching import merge_run, run_key


def merged(session, *statements):
    converted = [convert_statement(text, 1, session) for text in statements]
    assert len({run_key(one) for one in converted}) == 1
    return merge_run(converted, session)


def test_rows_for_a_plain_table_become_one_insert(emit, session):
    emit("CREATE MULTISET TABLE t (a INTEGER, b VARCHAR(2))")
    run = merged(session, "INS t (1, 'abc')", "INS t (a) VALUES (2)")
    assert run.statement.statements == (
        "INSERT INTO main.t (a, b)\nVALUES\n  (1, 'ab'),\n  (2, NULL)",
    )
    assert run.safe_when is None


def test_a_run_is_safe_only_while_no_row_would_fail(site):
    site.run("CREATE TABLE t (s VARCHAR(5), n INTEGER CHECK (n > 0)) UNIQUE PRIMARY INDEX (s)")
    run = merged(site.session, "INS t ('a', 1)", "INS t ('b', NULL)")
    assert site.googlesql(f"SELECT {run.safe_when}") == [["true"]]
    site.execute(run.statement)
    for second in ("INS t ('B ', 1)", "INS t ('d', 0)"):
        run = merged(site.session, "INS t ('c', 1)", second)
        assert site.googlesql(f"SELECT {run.safe_when}") == [["false"]]


def test_rows_that_clash_with_each_other_stay_apart(emit, session):
    emit("CREATE SET TABLE t (s VARCHAR(5))")
    assert merged(session, "INS t ('a')", "INS t ('A ')") is None


def test_a_row_that_can_fail_by_itself_joins_no_run(emit, session):
    emit("CREATE MULTISET TABLE t (n BYTEINT NOT NULL)")
    texts = ("INS t (1)", "INS t (300)", "INS t (NULL)", "INS t ('x')", "INS unknown (1)")
    good, *others = (run_key(convert_statement(text, 1, session)) for text in texts)
    assert good is not None
    assert good not in others


def test_rows_stamped_with_the_clock_are_merged(site):
    site.run("CT t (n INTEGER, made TIMESTAMP(0) DEFAULT CURRENT_TIMESTAMP(0))")
    site.execute(merged(site.session, "INS t (1, )", "INS t (2, )").statement)
    assert site.rows("SELECT COUNT(made) FROM t") == [("2",)]


def test_column_comments_become_one_change(site):
    site.run("CREATE TABLE t (a INTEGER, b DATE)")
    site.execute(
        merged(site.session, "COMMENT t.a 'x'", "COMMENT t.b 'y'", "COMMENT t.A 'z'").statement
    )
    site.log_on()
    (table,) = site.session.catalog
    assert [column.description for column in table.schema.columns] == ["z", "y"]
