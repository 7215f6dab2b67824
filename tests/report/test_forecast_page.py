import json
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from plans import cafe, plan

from deepshift.tasks.forecast import forecast

NAMES = ["<script>document.title='ran'</script>", "=1+1"]
PHONE = 375  # pixels
# A frame stands in for the phone, as a browser's window cannot be made so narrow.
PROBE = f"""<iframe src="report.html" width="{PHONE}" height="600" onload="
const page = this.contentDocument, grid = page.querySelectorAll('.week')[1];
document.body.textContent = JSON.stringify({{
  title: page.title,
  spill: [page.documentElement, grid.parentNode].map(e => e.scrollWidth - e.clientWidth),
  headings: [...page.querySelectorAll('h2')].map(h => h.innerText),
  saturday: grid.rows[3].innerText.split(/\\s+/).join(' '),
  charts: [...page.querySelectorAll('figure')].filter(f => f.offsetHeight > 100).length,
}}).replaceAll('<', '[').replaceAll('>', ']')"></iframe>"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return plan(tmp_path_factory.mktemp("page"), cafe(NAMES), staff={"target": 100}).folder


def test_the_page_needs_no_other_file_and_names_stay_text(folder):
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert not re.search(r'<script|<link|src=|href="(?!#)|url\((?!#)', page)
    for name in ("forecast", "totals", "staff", "reasons", "hours", "rota"):
        assert "\n'=1+1," in (folder / f"{name}.csv").read_text()


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_a_browser_shows_the_week_within_a_phones_width(folder, tmp_path):
    shutil.copy(folder / "report.html", tmp_path)
    (tmp_path / "probe.html").write_text(PROBE)
    flags = "--headless --no-sandbox --disable-background-networking --allow-file-access-from-files"
    command = ["chromium", *flags.split(), f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
    dom = subprocess.check_output([*command, (tmp_path / "probe.html").as_uri()], timeout=300)
    seen = json.loads(re.search(rb"{.*}", dom)[0])
    assert seen["title"] == "Sales and staff"
    assert "[script]document.title='ran'[/script]" in seen["headings"]
    assert seen["spill"] == [0, 0]
    assert re.match(r"Sat 5 Apr 1,200 \S+ 4 staff 11:00–14:00 2,400 \S+ 6 staff", seen["saturday"])
    assert seen["charts"] == 1


def test_a_thousand_stores_each_have_a_line_in_a_small_page(tmp_path):
    index = pd.MultiIndex.from_product([range(1000), pd.date_range("2025-01-01", periods=21)])
    sales = index.to_frame(index=False, name=["store", "date"])
    sales["sales"] = np.random.default_rng(0).gamma(20, 100, len(sales))
    result = forecast(sales, data={"series": "store"}, model="weekday-mean", out=tmp_path)
    page = (result.folder / "report.html").read_text(encoding="utf-8")
    assert len(page) < 400_000
    assert "<tr><th>999<" in page
