import numpy as np
import pytest
from markets import rows_of, weekly_rows

from deepshift.errors import UserError
from deepshift.market.elasticity import fit_response

TABLE = weekly_rows()
NOISE = np.random.default_rng(1).random(len(TABLE))


def known(table, **settings):
    return rows_of(table, **settings).market.settings.known


@pytest.mark.parametrize(
    ("name", "marks"),
    [("promo", [0, 1]), ("Aktion", [0, 1]), ("x", [None, "x"]), ("Folleto", ["", "front page"])],
)
def test_a_promotion_that_was_not_named_is_found_and_the_elasticity_is_right(name, marks):
    table = TABLE.drop(columns="promo").assign(**{name: [marks[on] for on in TABLE["promo"]]})
    rows = rows_of(table)
    assert rows.market.settings.known == [name]
    assert fit_response(rows).slope.mean() == pytest.approx(-2, abs=0.12)
    assert any(f'"{name}"' in note for note in rows.market.sales.notes)


def test_a_promotion_is_found_in_order_lines():
    table = weekly_rows(level=10).rename(columns={"promo": "Aktion"})
    lines = table.loc[table.index.repeat(table["units"])].drop(columns="units")
    assert known(lines, value="rows") == ["Aktion"]


def test_takings_ids_and_noise_are_neither_used_nor_asked_about():
    table = TABLE.assign(
        revenue=TABLE["units"] * TABLE["price"],
        profit=TABLE["units"] * (TABLE["price"] - 5),
        with_tax=TABLE["price"] * 1.2,
        line=range(len(TABLE)),
        receipt=TABLE.index.map("r{}".format),
        rain=NOISE,
        wet=NOISE > 0.5,
        floor=TABLE["store"] * 100,
    )
    assert known(table) == ["promo"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("visitors", 500 + 300 * TABLE["promo"] + 100 * NOISE),
        ("coupons", TABLE["promo"] * (20 + 30 * NOISE).round()),
        ("sold out", TABLE["promo"]),
        ("top", TABLE["units"] > 300),
    ],
)
def test_a_column_that_matters_and_may_be_known_only_afterwards_is_asked_about(name, values):
    table = TABLE.drop(columns="promo").assign(**{name: values})
    with pytest.raises(UserError, match=f'"{name}" moves with the price.*--data.known'):
        rows_of(table)
    answers = [known(table, **{role: name}) for role in ("known", "past", "ignore")]
    assert answers == [[name], [], []]


def test_a_margin_is_no_cause_of_sales_and_is_not_asked_about():
    assert known(TABLE.drop(columns="promo").assign(margin=30 - 20 * TABLE["promo"] + NOISE)) == []
