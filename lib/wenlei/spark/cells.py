"""How a table's cells become labels and texts, for the commands and `wenlei.ml` alike."""

from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql import types as T

# Unicode's spaces and line breaks, then what cannot be seen: the marks of a text's end, zero-width
# characters, marks of direction and the byte order mark.
_SPACES = (
    " \t\n\v\f\r\x1c\x1d\x1e\x1f\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000"
    "\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\0\x1a\u180e\u200b\u200c\u200d\u2060\u200e\u200f\u202a\u202b\u202c\u202d\u202e\ufeff"
)
_VISIBLE = "[^" + "".join(f"\\u{ord(space):04x}" for space in _SPACES) + "]"


def as_text(column: Column, data_type: T.DataType) -> Column:
    """A column of this type as strings. The float 1.0 is `1`, and NaN is null."""
    if isinstance(data_type, T.ArrayType):
        return F.array_join(column, " ")
    if isinstance(data_type, T.DoubleType | T.FloatType):
        # pandas turns a column of integers into floats as soon as one is missing.
        is_whole = (F.abs(column) < 2.0**53) & (column % 1 == 0)
        whole = F.when(is_whole, column.cast("long").cast("string"))
        return whole.when(~F.isnan(column), column.cast("string"))
    return column.cast("string")


def trimmed(column: Column) -> Column:
    """Strings without the spaces and invisible characters around them; null if nothing is left."""
    inner = F.btrim(column, F.lit(_SPACES))
    return F.when(inner != "", inner)


def is_blank(column: Column) -> Column:
    """Whether a string is null, or holds only what `trimmed` removes."""
    # A regular expression first copies its whole subject, so most texts show it only their start.
    opens_in_chinese = column.between("\u3001", "\ufe00")
    return column.isNull() | ~(
        opens_in_chinese | F.substring(column, 1, 16).rlike(_VISIBLE) | column.rlike(_VISIBLE)
    )
