import numpy as np
import pandas as pd

from deepshift.report.charts import chart, to_svg
from deepshift.report.page import Page

HOSTILE = "<script>alert(1)</script>"


def test_text_stays_text_in_every_block():
    page = Page(HOSTILE, HOSTILE).heading(HOSTILE).paragraph(HOSTILE).notes([HOSTILE])
    page.facts({HOSTILE: HOSTILE}).table(pd.DataFrame({HOSTILE: [HOSTILE]}))
    html = page.bars([HOSTILE], [1.0], [HOSTILE]).render()
    assert "<script" not in html
    assert html.count("&lt;script&gt;") == 12


def test_a_table_formats_its_cells_and_counts_the_rows_left_out():
    table = pd.DataFrame(
        {"mae": [1234.5, np.nan, 1], "share": 0.256, "date": pd.Timestamp("2024-03-01")}
    )
    html = Page("t").table(table, {"share": ".0%"}, limit=2).render()
    for text in (">1,234.50<", ">26%<", ">2024-03-01<", '"number"></td>', "And 1 more."):
        assert text in html


def test_a_figure_shows_dollar_signs_and_markup_as_typed():
    with chart() as figure:
        figure.subplots().bar([r"$5 \oops $10", HOSTILE, "東京"], [1, 2, 3])
    html = Page("t").figure(to_svg(figure)).render()
    assert r"$5 \oops $10" in html
    assert "東京" in html
    assert "<script" not in html
