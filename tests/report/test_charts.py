from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from report import records
from wenlei.report.charts import comparison_svg, precision_svg
from wenlei.report.page import render
from wenlei.report.plot import percent_axis

SVG = "{http://www.w3.org/2000/svg}"


def panels(record):
    groups = ElementTree.fromstring(comparison_svg(record)).findall(SVG + "g")
    return {g[0].text: g for g in groups if g[0].tag == SVG + "text"}


def dots(parent):
    return [circle for circle in parent.iter(SVG + "circle") if len(circle)]


def test_each_selector_has_a_panel_with_a_dot_for_each_trial():
    record = records.compare()
    drawn = panels(record)
    assert list(drawn) == records.SELECTORS
    assert {len(dots(panel)) for panel in drawn.values()} == {4 * 3 * 2}
    assert comparison_svg(record) in render(record)


def test_sizes_are_on_a_log_scale_and_better_is_higher():
    record = records.compare(["ig"], (100, 1000, 10000), ("bayes",), (False,))
    (x0, y0), (x1, y1), (x2, y2) = [
        (float(dot.get("cx")), float(dot.get("cy"))) for dot in dots(panels(record)["ig"])
    ]
    a2, a1, a0 = [trial["accuracy"] for trial in record["comparison"]]
    assert x1 - x0 == pytest.approx(x2 - x1, abs=0.1)
    assert x0 < x1
    assert y0 > y1
    assert (y0 - y1) / (y0 - y2) == pytest.approx((a1 - a0) / (a2 - a0), abs=0.001)


def test_a_far_worse_selector_does_not_flatten_the_others():
    texts = {name: list(g.itertext()) for name, g in panels(records.compare()).items()}
    assert [name for name in texts if "own scale" in texts[name][1]] == ["mi"]
    assert "20%" in texts["mi"]
    assert "80%" not in texts["hybrid"]


@pytest.mark.parametrize("accuracy", [0.0, 0.5, 1.0])
def test_a_single_point_is_drawn(accuracy):
    record = records.compare(["ig"], (500,), ("bayes",), (False,))
    record["comparison"][0]["accuracy"] = accuracy
    assert len(dots(panels(record)["ig"])) == 1
    curve = [{"threshold": 0.999, "coverage": 1.0, "precision": accuracy}]
    assert len(dots(ElementTree.fromstring(precision_svg(curve)))) == 1


@settings(derandomize=True, deadline=None)
@given(st.floats(0, 1), st.floats(0, 1))
def test_an_axis_of_shares_covers_its_range_with_distinct_ticks(a, b):
    low, high = sorted((a, b))
    axis = percent_axis(low, high)
    assert 0 <= axis.low <= low + 1e-9
    assert high - 1e-9 <= axis.high <= 1 + 1e-9
    assert 2 <= len(set(axis.ticks.values())) == len(axis.ticks) <= 9
