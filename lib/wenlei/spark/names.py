"""Columns by the names that users gave them."""

from pyspark.sql import Column
from pyspark.sql import functions as F


def column_named(name: str) -> Column:
    """The column of just this name. To `F.col`, a dot or a backtick is syntax."""
    return F.col("`" + name.replace("`", "``") + "`")
