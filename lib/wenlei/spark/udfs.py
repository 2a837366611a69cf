"""A function of Arrow batches as a pandas UDF, in which no token becomes a Python object."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql import types as T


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
    strings: Mapping[str, Column],
    returned: T.StructType,
) -> Column:
    """A struct of what `work` returns for batches of these columns of `strings`.

    They travel as bytes, which pandas need not decode, and cannot fail to.
    """
    names = list(strings)

    def on_pandas(*series: pd.Series) -> Any:
        arrays = [pa.array(x, pa.binary(), from_pandas=True).view(pa.string()) for x in series]
        result = work(pa.record_batch(arrays, names))
        return _ArrowFrame(result.to_pandas(types_mapper=pd.ArrowDtype))

    on_pandas.__annotations__ = {}  # Spark would try to read the kind of UDF from them.
    inputs = (column.cast("binary") for column in strings.values())
    return F.pandas_udf(on_pandas, returned)(*inputs)  # type: ignore[call-overload]
