import pyarrow as pa
import pytest

from corpora import from_arrow
from wenlei.spark.arrow import to_arrow

TABLE = pa.table(
    {"key": [2**63 - 1, None], "term": ["词", None], "counts": [[1.5], []], "raw": [b"\0", b""]}
)


@pytest.mark.parametrize("table", [TABLE, TABLE[:0], pa.concat_tables([TABLE[1:], TABLE])])
def test_a_table_comes_back_as_it_went(spark, table):
    frame = from_arrow(spark, table)
    assert [kind for _, kind in frame.dtypes] == ["bigint", "string", "array<double>", "binary"]
    assert to_arrow(frame).to_pydict() == table.to_pydict()
