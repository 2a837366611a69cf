"""Classifiers on one machine: train|predict|evaluate KIND CORPUS OUTPUT [MODEL].

Libraries are imported where they are used, so that no peer is timed loading another's.
"""

import json
import pickle
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.peers.words import content_words, read, tokens, tokens_and_characters, write

KINDS = {
    "svc-words": "LinearSVC, words",
    "svc-characters": "LinearSVC, words + characters + pairs",
    "fasttext": "fastText",
}
# The LinearSVC that is timed gives up some accuracy for speed, so it is not one of KINDS.
TIMED_SVC = "svc-timed"
_ANALYZERS = {
    "svc-words": tokens,
    "svc-characters": tokens_and_characters,
    TIMED_SVC: content_words,
}
# Under this many documents, rare terms are worth keeping and fastText needs more epochs.
_FEW_DOCUMENTS = 20_000
_LABEL = "__label__"


def train(kind: str, texts: list[str], labels: list[str], folder: Path) -> None:
    folder.mkdir()
    if kind == "fasttext":
        _train_fasttext(texts, labels, folder)
        return
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    features = TfidfVectorizer(
        analyzer=_ANALYZERS[kind],
        sublinear_tf=True,
        min_df=1 if len(texts) < _FEW_DOCUMENTS and kind != TIMED_SVC else 2,
    )
    pipeline = make_pipeline(features, LinearSVC(dual=True, random_state=0)).fit(texts, labels)
    with (folder / "model").open("wb") as file:
        pickle.dump(pipeline, file)


def load(kind: str, folder: Path) -> Callable[[list[str]], list[str]]:
    if kind != "fasttext":
        with (folder / "model").open("rb") as file:
            pipeline = pickle.load(file)
        return lambda texts: pipeline.predict(texts).tolist()
    import fasttext

    model = fasttext.load_model(str(folder / "model"))

    def predict(texts: list[str]) -> list[str]:
        answers, _ = model.predict([" ".join(tokens(text)) for text in texts])
        return [answer[0].removeprefix(_LABEL) for answer in answers]

    return predict


def _train_fasttext(texts: list[str], labels: list[str], folder: Path) -> None:
    import fasttext

    lines = folder / "lines.txt"
    with lines.open("w", encoding="utf-8") as file:
        # It learns in the order of the file, and some corpora are sorted by class.
        for row in np.random.default_rng(0).permutation(len(texts)):
            print(_LABEL + labels[row], " ".join(tokens(texts[row])), file=file)
    epochs = 50 if len(texts) < _FEW_DOCUMENTS else 15
    # With two threads fastText 0.9.3 ended in NaN on a corpus that it learns with eleven.
    model = fasttext.train_supervised(str(lines), epoch=epochs, lr=1.0, thread=11, verbose=0)
    model.save_model(str(folder / "model"))
    lines.unlink()


def metrics(labels: list[str], predictions: list[str]) -> dict[str, float]:
    """Accuracy and macro F1, and their standard errors over 200 resamples of the documents."""
    cells = Counter(zip(labels, predictions, strict=True))
    numbers = np.unique(list(cells), return_inverse=True)[1].reshape(-1, 2)
    truth, answer, classes = numbers[:, 0], numbers[:, 1], numbers.max() + 1

    def scores(counts: np.ndarray) -> tuple[float, float]:
        right = np.bincount(truth, counts * (truth == answer), classes)
        seen = np.bincount(truth, counts, classes) + np.bincount(answer, counts, classes)
        return right.sum() / len(labels), float(np.mean(2 * right[seen > 0] / seen[seen > 0]))

    counts = np.array(list(cells.values()))
    resamples = np.random.default_rng(0).multinomial(len(labels), counts / len(labels), 200)
    errors = np.std([scores(resample) for resample in resamples], axis=0)
    names = "accuracy", "macro_f1", "accuracy_error", "macro_f1_error"
    return dict(zip(names, [*scores(counts), *errors], strict=True))


def main(job: str, kind: str, corpus: str, output: str, model: str = "") -> None:
    table, texts = read(corpus)
    if job == "train":
        train(kind, texts, table["label"].to_pylist(), Path(output))
        return
    predictions = load(kind, Path(model))(texts)
    if job == "predict":
        write(output, {"id": table["id"], "prediction": predictions, "label": table["label"]})
    else:
        print(json.dumps(metrics(table["label"].to_pylist(), predictions)))


if __name__ == "__main__":
    main(*sys.argv[1:])
