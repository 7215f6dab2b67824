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


def test_money_has_the_exports_sign_and_covers_are_called_covers(tmp_path):
    priced = cafe().assign(sales=lambda lines: lines["sales"].astype(str) + " €")
    page = (plan(tmp_path / "a", priced).folder / "report.html").read_text(encoding="utf-8")
    assert "<b>€2,400</b>" in page
    covers = cafe().rename(columns={"sales": "covers"})
    result = plan(tmp_path / "b", covers, {"value": "covers"}, staff={"target": 90, "wage": 12})
    assert "<h1>Covers and staff</h1>" in (result.folder / "report.html").read_text("utf-8")
    assert "sales" not in " ".join(result.verdicts).lower()
    assert result.costs["percent"].isna().all()


def test_eight_weeks_won_of_eight_are_not_put_down_to_chance(tmp_path):
    """Sales grow so fast that the mean of four weeks lags, by far the most in the last of them."""
    days = pd.date_range("2024-01-01", periods=400)
    sales = pd.DataFrame({"date": days, "sales": 1000 + 1.06 ** (np.arange(400) - 270)})
    result = forecast(sales, model="last-week", out=tmp_path)
    assert result.verdicts[0].endswith("The model did better, and won 8 of the 8 weeks.")


def test_a_thousand_stores_each_have_a_line_in_a_small_page(tmp_path):
    index = pd.MultiIndex.from_product([range(1000), pd.date_range("2025-01-01", periods=21)])
    sales = index.to_frame(index=False, name=["store", "date"])
    sales["sales"] = np.random.default_rng(0).gamma(20, 100, len(sales))
    result = forecast(sales, data={"series": "store"}, model="weekday-mean", out=tmp_path)
    page = (result.folder / "report.html").read_text(encoding="utf-8")
    assert len(page) < 400_000
    assert "<tr><th>999<" in page
