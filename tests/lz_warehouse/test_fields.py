import pytest

from lz_warehouse.interface import Field


@pytest.mark.parametrize(
    ("type_", "parts"),
    [
        ("INT64", ("INT64", None, None, False)),
        ("NUMERIC(9, 2)", ("NUMERIC", 9, 2, False)),
        ("BIGNUMERIC(40)", ("BIGNUMERIC", 40, None, False)),
        ("STRING(5)", ("STRING", 5, None, False)),
        ("RANGE<DATE>", ("RANGE", None, None, False)),
        ("ARRAY<NUMERIC(9, 2)>", ("ARRAY", None, None, True)),
    ],
)
def test_a_field_gives_the_parts_of_its_type(type_, parts):
    field = Field("a", type_)
    assert (field.base, field.precision, field.scale, field.is_nested) == parts
