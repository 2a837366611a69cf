"""MLlib's vectors as sparse matrices and back, by way of the struct that Spark keeps them in."""

import numpy as np
import pyarrow as pa
from pyspark.ml.linalg import VectorUDT
from pyspark.ml.param import Params
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from scipy import sparse

from wenlei.errors import InputError
from wenlei.ml.columns import input_column, wrong_type

PARTS = ("size", "indices", "values")

_SPARSE, _DENSE = 0, 1


def vector_parts(stage: Params, dataset: DataFrame, param: str) -> list[Column]:
    """The columns that `to_matrix` takes."""
    column, field = input_column(stage, dataset, param)
    if isinstance(field.dataType, VectorUDT):
        column = F.unwrap_udt(column)
    # ORC files do not keep the vector's type, and give the struct.
    elif field.dataType.simpleString() != VectorUDT.sqlType().simpleString():
        raise wrong_type(param, field, "pyspark.ml vectors")
    return [column[part] for part in PARTS]


def vector_width(stage: Params, dataset: DataFrame, param: str) -> int:
    field = input_column(stage, dataset, param)[1]
    if width := field.metadata.get("ml_attr", {}).get("num_attrs"):
        return int(width)
    size, indices, values = vector_parts(stage, dataset, param)
    widths = F.when(indices.isNull(), F.size(values)).otherwise(size)
    first = dataset.where(values.isNotNull()).select(widths).first()
    if first is None:
        raise InputError(f"{param} {field.name!r} holds no vectors to learn from.")
    return int(first[0])


def lengths_of(lists: pa.Array) -> np.ndarray:
    """A null list is empty."""
    return np.asarray(lists.value_lengths().fill_null(0))


def to_matrix(width: int, sizes: pa.Array, indices: pa.Array, values: pa.Array) -> sparse.csr_array:
    """Sparse, dense and null vectors as rows, with no stored zeros."""
    lengths, listed = lengths_of(values), np.asarray(indices.is_valid())
    widths = np.where(listed, np.asarray(sizes.fill_null(0)), lengths)
    if len(wrong := widths[np.asarray(values.is_valid()) & (widths != width)]):
        raise InputError(f"A vector has {wrong[0]:,} features, where {width:,} are expected.")
    offsets = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
    columns = np.arange(offsets[-1], dtype=np.int32) - np.repeat(offsets[:-1], lengths)
    columns[np.repeat(listed, lengths)] = np.asarray(indices.flatten())
    data = np.asarray(values.flatten()).astype(np.float32)
    matrix = sparse.csr_array((data, columns, offsets), shape=(len(lengths), width))
    matrix.eliminate_zeros()
    return matrix


def to_features(width: int, *parts: pa.Array) -> sparse.csr_array:
    """`to_matrix` for counts and weights, of which the methods take logarithms."""
    matrix = to_matrix(width, *parts)
    if not np.all(np.isfinite(matrix.data) & (matrix.data > 0)):
        raise InputError("A vector holds a negative, infinite or NaN value, as no term weight is.")
    return matrix


def sparse_vectors(matrix: sparse.csr_array) -> pa.StructArray:
    matrix = matrix.sorted_indices()
    offsets = matrix.indptr.astype(np.int32)
    indices = pa.ListArray.from_arrays(offsets, matrix.indices.astype(np.int32))
    return _vectors(_SPARSE, matrix.shape[1], indices, offsets, matrix.data)


def dense_vectors(table: np.ndarray) -> pa.StructArray:
    rows, width = table.shape
    offsets = np.arange(rows + 1, dtype=np.int32) * width
    return _vectors(_DENSE, width, pa.nulls(rows, pa.list_(pa.int32())), offsets, table.ravel())


def stored_matrix(vectors: pa.ChunkedArray) -> sparse.csr_array:
    """What `sparse_vectors` was given, from the column of a saved table."""
    whole = vectors.combine_chunks()
    return to_matrix(whole.field("size")[0].as_py(), *map(whole.field, PARTS))


def _vectors(
    kind: int, width: int, indices: pa.Array, offsets: np.ndarray, values: np.ndarray
) -> pa.StructArray:
    kinds, sizes = np.full(len(indices), kind, np.int8), np.full(len(indices), width, np.int32)
    lists = pa.ListArray.from_arrays(offsets, values.astype(np.float64))
    return pa.StructArray.from_arrays([kinds, sizes, indices, lists], ["type", *PARTS])
