import pytest

from lz_core.errors import LzError, require_version


@pytest.mark.parametrize("found", [3, "3", "10", "next", None])
def test_a_newer_or_unknown_format_is_refused_and_an_older_one_is_not(found):
    require_version("a.json", "1", 2)
    with pytest.raises(LzError, match=f"a.json has format version {found},.* 2: upgrade lz"):
        require_version("a.json", found, 2)
