import pytest

from wenlei import ml
from wenlei.config import describe
from wenlei.errors import InputError
from wenlei.ml.params import camel
from wenlei.settings import TrainSettings


def test_every_training_setting_is_a_param_of_estimator_and_model():
    for stage in ml.TextClassifier(), ml.TextClassifierModel():
        for each in describe(TrainSettings):
            assert stage.getOrDefault(camel(each.name)) == each.default


def test_params_have_accessors_and_help():
    selector = ml.TermSelector(minDf=2).setFeatures(50)
    assert (selector.getMinDf(), selector.getFeatures()) == (2, 50)
    assert "chi2-variance" in selector.explainParam("selector")
    assert not hasattr(selector, "getNothing")


def test_a_copy_takes_the_grid_and_leaves_the_original():
    selector = ml.TermSelector(features=5)
    assert selector.copy({selector.features: 9}).getFeatures() == 9
    assert selector.getFeatures() == 5


def test_mistakes_fail_at_once_and_name_the_param():
    with pytest.raises(InputError, match=r"^minDf must be at least 1"):
        ml.TermSelector(minDf=0)
    with pytest.raises(TypeError, match="Did you mean 'minDf'"):
        ml.TermSelector(min_df=2)
    with pytest.raises(TypeError, match="positional"):
        ml.Segmenter("text")
