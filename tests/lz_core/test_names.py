import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lz_core.names import column_name, dataset_name, object_name


@pytest.mark.parametrize(
    ("teradata", "bigquery"),
    [
        ("Order_No", "Order_No"),
        ("emp#", "emp#"),
        ("Größe", "Größe"),
        ("net ($)", "net ___"),
        ("_file_name", "x_file_name"),
        ("a_${Suffix}", "a_${Suffix}"),
    ],
)
def test_only_forbidden_column_names_change_and_only_once(teradata, bigquery):
    assert column_name(teradata) == bigquery == column_name(bigquery)


def test_tables_and_datasets_have_one_letter_case():
    assert (dataset_name("Sales-${Env}"), object_name("Order#s")) == (
        "sales__x2d_${Env}",
        "order__x23_s",
    )


@pytest.mark.parametrize("mapped", [object_name, dataset_name])
@given(st.lists(st.sampled_from([*"_x$# é.", "__x", "24", "__x24_", "__x78_", "e9"]), max_size=8))
def test_a_name_can_be_read_back_so_no_two_meet(mapped, parts):
    name = "".join(parts)
    assert re.sub(r"__x([0-9a-f]{2,})_", lambda code: chr(int(code[1], 16)), mapped(name)) == name


@pytest.mark.parametrize("name", ["orders", "cpu_x86_64", "a__b", "_x24_", "t_"])
def test_a_plain_name_stays(name):
    assert object_name(name.upper()) == dataset_name(name) == name
