from collections import Counter

from wenlei.model import gate
from wenlei.settings import GateSettings


def test_a_tie_on_few_rows_that_the_models_disagree_on_is_no_evidence():
    def passes(agreed):
        outcomes = Counter({("a", "a", "b"): 4, ("b", "a", "b"): 4})
        outcomes.update({("a", "a", "a"): agreed, ("b", "b", "b"): agreed})
        comparison = gate.compare(outcomes, {"a", "b"}, {"a": 1, "b": 1})
        return gate.judge(0.9, comparison.rows, comparison, GateSettings()).passed

    assert (passes(agreed=10), passes(agreed=100)) == (False, True)


def verdict(outcomes, new_classes, old_classes, **settings):
    comparison = gate.compare(Counter(outcomes), new_classes, dict.fromkeys(old_classes, 100))
    return gate.judge(0.9, comparison.rows, comparison, GateSettings(**settings))


def test_rows_must_be_of_the_current_models_classes():
    outcomes = {("0.0", "0.0", "0"): 30, ("1.0", "1.0", "1"): 30}
    assert "how the labels are spelled" in verdict(outcomes, {"0.0", "1.0"}, "01").reason
    assert verdict(outcomes, {"0.0", "1.0"}, "01", max_drop=1).passed


def test_classes_cannot_vanish_unmeasured():
    outcomes = {("a", "a", "a"): 30, ("b", "b", "b"): 30}
    held = verdict(outcomes, {"a", "b"}, "abcd")
    assert (held.passed, "lacks the classes c, d" in held.reason) == (False, True)
