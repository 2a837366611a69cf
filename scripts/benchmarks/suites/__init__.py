"""The rows of each suite, by name. Every target stands in its row."""

from benchmarks.rows import Row
from benchmarks.suites import accuracy, calls, commands, formats, ideas, scale, segmenter, train

SUITES: dict[str, dict[str, Row]] = {
    "segmenter": segmenter.ROWS,
    "train": train.ROWS,
    "commands": commands.ROWS,
    "input": formats.ROWS,
    "scale": scale.ROWS,
    "accuracy": accuracy.ROWS,
    "calls": calls.ROWS,
    "ideas": ideas.ROWS,
}
