"""A delimited field's length is in bytes."""

import pytest

from tests.pipelines.transfers.site import STOCK, fastload, tpt


@pytest.mark.parametrize("script", [fastload(), tpt()], ids=["fastload", "tpt"])
def test_a_value_with_too_many_bytes_is_not_loaded(site, script):
    utf8 = ("--character-set", "UTF8")
    refused = site.run(STOCK, script, records=["1|a|1", f"2|{'é' * 11}|1"], options=utf8)
    assert "in.txt, record 2: the field name VARCHAR(20) has more bytes" in refused.stderr
    assert (refused.code > 4, site.rows()) == (True, [])

    assert site.run(script, records=[f"2|{'é' * 10}|1"], options=utf8).code == 0
    assert site.rows() == ["2|ééééé|1"]
