"""The report as Chromium lays it out."""

import json
import os
import re
import shutil
import subprocess

import pytest

from report import records
from report.markup import Page
from wenlei.report.page import render

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")]

PROBE = """<script>
document.querySelectorAll("details").forEach(details => details.open = true);
const outside = text => {
  const a = text.getBoundingClientRect(), b = text.ownerSVGElement.getBoundingClientRect();
  return a.left < b.left - 1 || a.right > b.right + 1
    || a.top < b.top - 1 || a.bottom > b.bottom + 1;
};
document.body.dataset.seen = JSON.stringify({
  title: document.title,
  scripts: document.scripts.length,
  overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
  cut_off: [...document.querySelectorAll("svg text")].filter(outside).map(t => t.textContent),
  text: document.body.innerText,
});
</script>"""


def seen(record, folder, width):
    # The page's policy would stop the probe, and would hide a script that got past escaping.
    html, policies = re.subn('<meta http-equiv="Content-Security-Policy".*>', "", render(record))
    assert policies == 1
    file = folder / "report.html"
    file.write_text(html + PROBE, encoding="utf-8")
    command = [
        CHROMIUM,
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
        f"--user-data-dir={folder / 'profile'}",
        f"--window-size={width},900",
        "--dump-dom",
        file.as_uri(),
    ]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    return json.loads(dict(Page(dom).attributes)["data-seen"])


@pytest.mark.parametrize("width", [1100, 500])
def test_a_script_in_a_label_or_a_text_is_shown_and_not_run(tmp_path, width):
    names = [records.SCRIPT, "=1+1", "新闻/国内/时政/地方/华东/上海市", "C19-Computer"]
    page = seen(records.evaluate(names, text="正文" + records.SCRIPT), tmp_path, width)
    assert (page["title"], page["scripts"]) == ("Evaluation report · wenlei", 1)
    assert all(text in page["text"] for text in [*names, "正文" + records.SCRIPT])
    assert (page["overflow"], page["cut_off"]) == (0, [])


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: records.train(records.labels(100)), "教育099"),
        (records.compare, "odds-ratio"),
        (records.cluster, "央行"),
    ],
)
def test_everything_fits(tmp_path, make, expected):
    page = seen(make(), tmp_path, 1100)
    assert expected in page["text"]
    assert (page["overflow"], page["cut_off"]) == (0, [])
