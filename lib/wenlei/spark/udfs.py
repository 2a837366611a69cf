"""A function of Arrow batches as a pandas UDF, in which no token becomes a Python object."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql import types as T
from pyspark.sql.pandas.types import to_arrow_type


class _ArrowSeries(pd.Series):
    """A result that is Arrow already.

    PySpark prepares a Series of lists for Arrow by `apply`, which makes a Python object of every
    token, and fails on a null.
    """

    def apply(self, *arguments: Any, **options: Any) -> "_ArrowSeries":
        return self


class _ArrowFrame(pd.DataFrame):
    _constructor_sliced = _ArrowSeries

    @property
    def _constructor(self) -> type["_ArrowFrame"]:
        return _ArrowFrame


def pandas_udf(
    work: Callable[[pa.RecordBatch], pa.RecordBatch],
    given: T.StructType,
    returned: T.StructType,
    columns: Sequence[Column | str],
) -> Column:
    """A struct of what `work` returns for batches of `columns`, which have the schema `given`."""
    inputs = [F.col(each) if isinstance(each, str) else each for each in columns]
    types = [field.dataType for field in given]
    for at, kind in enumerate(types):
        if isinstance(kind, T.IntegralType):  # Beside a null, pandas would round them to floats.
            inputs[at], types[at] = inputs[at].cast("string"), T.StringType()
    schema = pa.schema(zip(given.names, map(to_arrow_type, types), strict=True))

    def on_pandas(*series: pd.Series) -> Any:
        pairs = zip(series, schema.types, strict=True)
        arrays = [pa.array(each, kind, from_pandas=True) for each, kind in pairs]
        result = work(pa.record_batch(arrays, schema))
        return _ArrowFrame(result.to_pandas(types_mapper=pd.ArrowDtype))

    on_pandas.__annotations__ = {}  # Spark would try to read the kind of UDF from them.
    return F.pandas_udf(on_pandas, returned)(*inputs)  # type: ignore[call-overload]
