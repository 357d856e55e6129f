from pathlib import Path


def test_one_key_option_takes_several_columns(lz):
    Path("a.csv").write_text("a,b\n1,1\n1,2\n")
    lz("land", "a.csv", "--feed", "f", "--date", "2025-01-31")
    applied = lz("apply", "f", "--pattern", "scd2", "--key", "a", "b", "--into", "d.t", "--json")
    assert applied.json["applied"][0]["inserted"] == 2
