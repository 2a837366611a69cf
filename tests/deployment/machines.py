"""What the deployment tests share: commands run as a user would, and made-up articles."""

import os
import random
import re
import subprocess
import sys
from pathlib import Path

import pyspark

from corpora import sample_articles

ROOT = Path(__file__).parents[2]
SPARK_HOME = Path(pyspark.__file__).parent
_PATIENCE_SECONDS = 900


def clean_environment(**variables):
    """Ours, without what an earlier test's Spark has left in it."""
    left = ("PYSPARK_", "SPARK_", "PYTHON", "AIRFLOW", "VIRTUAL_ENV")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(left)}
    given = {name: str(value) for name, value in variables.items()}
    return kept | {"SPARK_LOCAL_IP": "127.0.0.1", "LC_ALL": "C.UTF-8"} | given


def run(*command, check=True, env=None, **options):
    """The finished process, with stderr in its `stdout`."""
    done = subprocess.run(
        list(map(str, command)),
        env=env or clean_environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        timeout=_PATIENCE_SECONDS,
        **options,
    )
    assert not check or done.returncode == 0, done.stdout[-6000:]
    return done


def bare_python(folder):
    """A Python with no packages at all."""
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    return folder / "bin" / "python"


def recombined(count, seed, foreign=0.3):
    """Pairs of label and text from the sample's sentences, a share of them from any class."""
    sentences = {}
    for article in sample_articles():
        sentences.setdefault(article["label"], []).extend(re.findall(".+?。", article["text"]))
    chance, labels = random.Random(seed), sorted(sentences)

    def sentence(label):
        source = chance.choice(labels) if chance.random() < foreign else label
        return chance.choice(sentences[source])

    chosen = (labels[at % len(labels)] for at in range(count))
    return [(label, "".join(sentence(label) for _ in range(6))) for label in chosen]
