import io

import pytest

from wenlei.output.spreadsheet import cell, write_rows


def test_the_file_has_a_byte_order_mark_and_standard_quoting():
    stream = io.BytesIO()
    write_rows(stream, ["=a", "b"], [['说"好",\n再见', None], [["词", "语"], -0.5]])
    wanted = '\ufeff\'=a,b\r\n"说""好"",\n再见",\r\n"[""词"", ""语""]",-0.5\r\n'
    assert stream.getvalue().decode() == wanted


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1", "\t1", "＝1", '="a"&B1'])
def test_a_formula_stays_text(text):
    assert cell(text) == "'" + text


@pytest.mark.parametrize(
    "text", ["01", "1.0", "1e3", "3-4", "50%", "true", "110101199003071234", "3月4日"]
)
def test_what_a_spreadsheet_would_convert_is_shown_as_typed(text):
    assert cell(text) == f'="{text}"'


@pytest.mark.parametrize("text", ["体育", "1", "-1", "0", "E1024", "a.csv:12", "<script>", ""])
def test_other_text_is_untouched(text):
    assert cell(text) == text
