"""Pipelines that a release saved must work alike in every later one. Never write them again."""

import json
from pathlib import Path

import numpy as np
import pytest
from pyspark.ml import PipelineModel

import wenlei
from wenlei import ml

FOLDER = Path(__file__).parent / "format-1"
# All but the first are texts that newer models read differently.
EXPECTED = json.loads((FOLDER / "answers.json").read_bytes())
TEXTS = [each["text"] for each in EXPECTED]


@pytest.mark.parametrize("saved_again", [False, True])
def test_a_released_pipeline_gives_what_it_gave(frame, tmp_path, saved_again):
    pipeline = PipelineModel.load(str(FOLDER / "pipeline"))
    if saved_again:
        pipeline.copy().save(str(tmp_path / "again"))
        pipeline = PipelineModel.load(str(tmp_path / "again"))
    rows = pipeline.transform(frame([{"text": text} for text in TEXTS])).collect()
    for row, expected in zip(rows, EXPECTED, strict=True):
        for name in ("tokens", "raw", "answer"):
            assert row[name] == expected[name]
        for name in ("memberships", "probability", "shares"):
            np.testing.assert_allclose(row[name], expected[name], atol=1e-6)


def test_a_released_model_keeps_its_rules_for_text():
    [stage] = FOLDER.glob("pipeline/stages/*_TextClassifier_*")
    found = wenlei.load(stage / "model").predict_proba(TEXTS)
    np.testing.assert_allclose(found, [each["shares"] for each in EXPECTED], atol=1e-6)


def test_a_new_segmenter_keeps_the_new_rules_when_saved(frame, tmp_path):
    ml.Segmenter().save(str(tmp_path / "stage"))
    stage = ml.Segmenter.load(str(tmp_path / "stage"))
    found = [row.tokens for row in stage.transform(frame([{"text": x} for x in TEXTS])).collect()]
    assert found[0] == found[1] == EXPECTED[0]["tokens"]
    assert all(new != old["tokens"] for new, old in zip(found[1:], EXPECTED[1:], strict=True))
