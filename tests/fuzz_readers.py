"""Fuzzes the readers with atheris: any bytes give rows or an `InputError`, and give it soon.

    pip install atheris
    python tests/fuzz_readers.py CORPUS-FOLDER -max_total_time=600 -timeout=10

The first byte of an input chooses its file's name, and the second the options.
"""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["wenlei.corpus", "wenlei.column_names", "wenlei.text"]):
    from wenlei.corpus.plan import plan
    from wenlei.corpus.settings import InputSettings
    from wenlei.errors import InputError

NAMES = [
    "a.csv",
    "a.tsv",
    "a.txt",
    "a.jsonl",
    "a.eml",
    "a.zip",
    "a.tar",
    "dt=1/000000_0",
    "label=a/part-00000.csv",
]
OPTIONS = [
    {},
    {"header": "no"},
    {"header": "yes"},
    {"delimiter": "|,|"},
    {"delimiter": " "},
    {"input_format": "lines"},
    {"text_column": "2", "label_column": "1"},
    {"max_document_mb": 0.0001},
]


def read(data):
    if len(data) < 2:
        return
    with tempfile.TemporaryDirectory() as folder, suppress(InputError):
        file = Path(folder, NAMES[data[0] % len(NAMES)])
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(data[2:])
        settings = InputSettings(**OPTIONS[data[1] % len(OPTIONS)], max_unpacked_gb=0.01)
        given = folder if data[1] & 64 else str(file)
        plan([given], settings, labels="required" if data[1] & 128 else "optional").close()


def seed(corpus):
    """Start from the tests' own files, under each name."""
    samples = [file for file in Path(__file__).with_name("inputs").rglob("*") if file.is_file()]
    corpus.mkdir(parents=True, exist_ok=True)
    for number, sample in enumerate(samples):
        for name in range(len(NAMES)):
            (corpus / f"{number}-{name}").write_bytes(bytes([name, 0]) + sample.read_bytes())


if __name__ == "__main__":
    seed(Path(sys.argv[1]))
    atheris.Setup(sys.argv, read)
    atheris.Fuzz()
