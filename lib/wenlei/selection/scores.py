"""The term scores, each a SQL expression over a row of the term table.

Of N documents, `df` hold the term. A class has `size` documents, of which `docs` hold it: the
A of the 2 x 2 table. A class in which the term never occurs has no cell. What it adds depends on
`df` and its size alone, so it comes in closed form or from a table by distinct `df`.
All but `df` and `tf` need two classes or more.
"""

from collections.abc import Callable, Sequence

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from wenlei.spark.counts import TermTable

# The other cells of a class's 2 x 2 table.
A, B, C, D = "c.docs", "(df - c.docs)", "(c.size - c.docs)", "(N - df - c.size + c.docs)"

# AD − BC. Squares are written as products, since Spark's `pow` is ten times slower.
_CROSS = f"({A} * N - df * c.size)"
CHI2_OF_CELL = f"if(df < N, N * {_CROSS} * {_CROSS} / (df * (N - df) * c.size * (N - c.size)), 0)"
# Without a cell, χ² is N·df / (N − df) times the class's odds, size / (N − size).
ABSENT_SCALE = "if(df < N, N * df / (N - df), 0)"
CLASS_ODDS = "(c.size / (N - c.size))"


def _sum(of_cell: str) -> str:
    return f"aggregate(cells, 0D, (total, c) -> total + {of_cell})"


def _each(of_cell: str) -> str:
    return f"transform(cells, c -> {of_cell})"


def _max(of_cell: str) -> str:
    return f"array_max({_each(of_cell)})"


def _odds(sizes: Sequence[int]) -> list[float]:
    documents = sum(sizes)
    return [size / (documents - size) for size in sizes]


def _literals(values: Sequence[float]) -> str:
    return "array(" + ", ".join(f"{float(value)!r}D" for value in values) + ")"


def information_gain(sizes: Sequence[int]) -> str:
    """H(class) − P(t)·H(class | t) − P(no t)·H(class | no t), in bits."""
    # The mutual information of class and presence. Spark's log2(0) is null.
    present = f"{A} * log2({A} * N / (df * c.size))"
    lacking = f"coalesce({C} * log2({C} / c.size), 0)"
    return f"({_sum(f'{present} + {lacking}')} - coalesce((N - df) * log2(1 - df / N), 0)) / N"


def chi2(sizes: Sequence[int]) -> str:
    """The largest N(AD − BC)² / ((A+B)(C+D)(A+C)(B+D)) of any class; 0 where the divisor is."""
    # Classes are numbered from the largest down, so the first without a cell scores highest.
    first_absent = "size(filter(cells, (c, at) -> c.class = at))"
    absent = f"{ABSENT_SCALE} * {_literals([*_odds(sizes), 0])}[{first_absent}]"
    return f"greatest(array_max(chi2_of_cells), {absent})"


def chi2_variance(sizes: Sequence[int]) -> str:
    """The variance of χ² over all classes."""

    def mean(power: int) -> str:
        def raised(value: str) -> str:
            return " * ".join([value] * power)

        absent = f"({sum(odds**power for odds in _odds(sizes))!r}D - {_sum(raised(CLASS_ODDS))})"
        present = f"aggregate(chi2_of_cells, 0D, (total, x) -> total + {raised('x')})"
        return f"({present} + {raised(ABSENT_SCALE)} * {absent}) / {len(sizes)}"

    # The factor takes off rounding noise, so that equal values have a variance of exactly 0.
    return f"greatest({mean(2)} * (1 - 1e-11) - pow({mean(1)}, 2), 0)"


def expected_cross_entropy(sizes: Sequence[int]) -> str:
    """P(t) Σ P(c | t) ln(P(c | t) / P(c))."""
    return _sum(f"{A} / N * ln({A} * N / (df * c.size))")


def mutual_information(sizes: Sequence[int]) -> str:
    """The largest ln(A·N / ((A+B)(A+C)))."""
    return _max(f"ln({A} * N / (df * c.size))")


def _evidence(docs: str) -> str:
    odds_ratio = f"({docs} + 0.5) / (df - {docs} + 0.5) * (N - c.size + 1) / (c.size + 1)"
    return f"c.size / N * abs(ln({odds_ratio}))"


def weight_of_evidence(sizes: Sequence[int]) -> str:
    """P(t) Σ P(c) |ln(odds(c | t) / odds(c))|, with ½ added to each cell."""
    return f"df / N * (absent_evidence + {_sum(f'{_evidence(A)} - ' + _evidence('0D'))})"


def odds_ratio(sizes: Sequence[int]) -> str:
    """The largest ln(AD / BC) of the classes with A > 0, with ½ added to each cell."""
    return _max(f"ln(({A} + 0.5) * ({D} + 0.5) / (({B} + 0.5) * ({C} + 0.5)))")


SCORES: dict[str, Callable[[Sequence[int]], str]] = {
    "df": lambda sizes: "df",
    "tf": lambda sizes: "double(occurrences)",
    "ig": information_gain,
    "chi2": chi2,
    "chi2-variance": chi2_variance,
    "ece": expected_cross_entropy,
    "mi": mutual_information,
    "woe": weight_of_evidence,
    "odds-ratio": odds_ratio,
}


def column_of(score: str) -> str:
    return score.replace("-", "_")


def expression(score: str, table: TermTable) -> str:
    """Rounded, so that terms whose scores differ only by the order of a sum are tied."""
    return f"rint(({SCORES[score](table.sizes)}) * 1e12) / 1e12 + 0D"


def prepared(table: TermTable, scores: Sequence[str]) -> DataFrame:
    """The term table with what the expressions of `scores` refer to."""
    symbols = "*", "double(doc_freq) as df", f"{table.documents}D as N"
    frame = table.frame.selectExpr(*symbols)
    if {"chi2", "chi2-variance"} & set(scores):
        # Spark interprets lambdas, so what several expressions need is worked out once.
        frame = frame.selectExpr("*", f"{_each(CHI2_OF_CELL)} as chi2_of_cells")
    if "woe" not in scores:
        return frame
    # The absolute value leaves no closed form: sum over all classes once for each distinct df.
    classes = f"transform({_literals(table.sizes)}, n -> named_struct('size', n))"
    by_frequency = (
        table.frame.select("doc_freq")
        .distinct()
        .selectExpr(*symbols, f"{classes} as cells")
        .selectExpr("doc_freq", f"{_sum(_evidence('0D'))} as absent_evidence")
    )
    return frame.join(F.broadcast(by_frequency), "doc_freq", how="left")
