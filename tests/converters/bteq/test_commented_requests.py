import pytest

from converters.convert import convert_text


@pytest.mark.parametrize(
    "query", ["LOCKING ROW /* (as ever) */ FOR ACCESS SEL 1 AS a", "( -- all\nSEL 1 AS a)"]
)
def test_a_comment_does_not_keep_a_query_from_its_export(query):
    assert "job_export_1.json" in convert_text(f".EXPORT REPORT FILE=f\n{query};").outputs
