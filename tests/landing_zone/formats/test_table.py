from typing import get_args

from landing_zone.formats.reading import Reader, reader_class
from lz_core.layouts import FORMAT_BY_SUFFIX, FORMATS, FileFormat, RecordLayout
from pipelines.project.file_format import FormatOptions


def test_every_format_has_a_reader_a_stored_form_and_real_keys():
    assert {type(each.defaults) for each in FORMATS.values()} == set(get_args(FileFormat))
    assert len(FORMAT_BY_SUFFIX) == sum(len(each.suffixes) for each in FORMATS.values())
    for each in FORMATS.values():
        assert issubclass(reader_class(RecordLayout(None, each.defaults)), Reader)
        assert set(each.keys) <= FormatOptions.model_fields.keys()
