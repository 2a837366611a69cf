from collections import Counter

from wenlei.model import gate
from wenlei.settings import GateSettings


def test_a_tie_on_few_rows_that_the_models_disagree_on_is_no_evidence():
    def passes(agreed):
        outcomes = Counter({("a", "a", "b"): 4, ("b", "a", "b"): 4})
        outcomes.update({("a", "a", "a"): agreed, ("b", "b", "b"): agreed})
        comparison = gate.compare(outcomes, {"a", "b"})
        return gate.judge(0.9, comparison.rows, comparison, GateSettings()).passed

    assert (passes(agreed=10), passes(agreed=100)) == (False, True)
