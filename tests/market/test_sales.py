import pandas as pd
import pytest
from markets import order_lines, rows_of, week, weekly_rows

from deepshift.errors import UserError
from deepshift.market.settings import MarketSettings
from deepshift.market.sources import load_sales


def lines(*rows):
    return pd.DataFrame(rows, columns=["date", "product", "quantity", "price"])


def test_lines_add_up_by_week_at_the_price_paid_on_average():
    table = lines((week(0, 1), "a", 1, 10), (week(0, 6), "A ", 3, 6), (week(1, 6), "a", 2, 5))
    weekly = load_sales(table, MarketSettings()).weekly
    assert weekly[["date", "units", "price"]].values.tolist() == [[week(0), 4, 7], [week(1), 2, 5]]


def test_weeks_without_a_sale_are_added_while_an_offer_is_live():
    table = lines((week(0, 1), "a", 1, 10), (week(2, 2), "a", 5, 10), (week(8, 6), "b", 1, 10))
    rows = rows_of(table, live_weeks=3).table().query("product == 'a'")
    assert list(rows["date"]) == [week(number) for number in range(1, 6)]
    assert list(rows["units"]) == [0, 5, 0, 0, 0]


def test_an_absent_weekly_row_is_a_zero_unless_its_whole_market_is_absent():
    table = weekly_rows(stores=2, weeks=6)
    one = (table["date"] == week(2)) & (table["store"] == 1) & (table["brand"] == "A")
    whole = (table["date"] == week(3)) & (table["store"] == 2)
    units = rows_of(table[~one & ~whole]).table().set_index(["date", "store", "brand"])["units"]
    assert units[week(2), "1", "A"] == 0
    assert list(units[week(3)].index) == [("1", "A"), ("1", "B")]


def test_weekly_rows_that_omit_their_zeros_are_read_as_lines():
    table = weekly_rows(level=1)
    assert load_sales(table, MarketSettings()).settings.kind == "totals"
    assert load_sales(table[table["units"] > 0], MarketSettings()).settings.kind == "lines"


def test_sellers_compete_for_a_product_and_brands_within_a_store():
    found = [load_sales(t, MarketSettings()).settings for t in (order_lines(), weekly_rows())]
    assert [(s.series, s.market, s.value) for s in found] == [
        (["product", "seller"], ["product"], "rows"),
        (["store", "brand"], ["store"], "units"),
    ]


def test_a_last_week_cut_short_is_left_out_unless_its_end_is_given():
    table = order_lines().query("ordered < @week(20, 2)")
    assert load_sales(table, MarketSettings()).last_week == week(19)
    assert load_sales(table, MarketSettings(end=f"{week(20, 6):%F}")).last_week == week(20)


def test_trailing_rows_without_units_are_the_plan():
    table = weekly_rows(weeks=6)
    last = table["date"] == week(5)
    rows = rows_of(table.assign(units=table["units"].mask(last)), known="promo")
    planned = rows.features.iloc[rows.coming]
    assert list(planned["price"]) == list(table.loc[last, "price"])
    assert list(planned["known:promo"]) == list(table.loc[last, "promo"])


def test_a_european_export_reads_like_a_clean_one(tmp_path):
    table = weekly_rows(weeks=6)
    table.to_csv(tmp_path / "clean.csv", index=False)
    saved = table.rename(columns=str.upper).to_csv(
        index=False, sep=";", decimal=",", date_format="%d.%m.%Y"
    )
    (tmp_path / "saved.csv").write_text(f"Weekly report\n\n{saved}\n")
    clean, other = (rows_of(tmp_path / f"{n}.csv", known="promo") for n in ("clean", "saved"))
    assert list(clean.features.columns.str.lower()) == list(other.features.columns.str.lower())
    pd.testing.assert_frame_equal(
        clean.features, other.features.set_axis(clean.features.columns, axis=1)
    )


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        (lambda t: t.drop(columns="price"), {}, "--data.price"),
        (lambda t: t.rename(columns={"units": "sales"}), {}, "--data.value"),
        (lambda t: t.drop(columns=["store", "brand"]), {}, "--data.series"),
        (lambda t: t, {"series": "store"}, "row 1 repeats store 1 on 2024-01-01"),
        (lambda t: t, {"known": "promoo"}, 'Did you mean "promo"'),
        (lambda t: t, {"known": "units"}, "not known in advance"),
        (lambda t: t.assign(units=0), {}, "no units were sold"),
        (lambda t: t.assign(brand=t["brand"].mask(t.index == 3)), {}, 'column "brand", row 3'),
    ],
)
def test_a_mistake_is_named(change, settings, message):
    with pytest.raises(UserError, match=message):
        rows_of(change(weekly_rows(weeks=6)), **settings)


def test_cancelled_orders_are_left_out_and_named():
    table = order_lines().assign(status=["cancelled", "delivered", "delivered"] * 200)
    sales = load_sales(table, MarketSettings(end=f"{week(29, 6):%F}"))
    assert sales.weekly["units"].sum() == 400
    assert "Rows left out: 200 (voided or cancelled)." in sales.notes


@pytest.mark.parametrize(("table", "time"), [(order_lines(), "ordered"), (weekly_rows(), "date")])
def test_exports_that_overlap_count_once(table, time, tmp_path):
    table[table[time] < week(20)].to_csv(tmp_path / "first.csv", index=False)
    table[table[time] >= week(15)].to_csv(tmp_path / "second.csv", index=False)
    whole, joined = (load_sales(source, MarketSettings()).weekly for source in (table, tmp_path))
    pd.testing.assert_frame_equal(joined, whole)


def test_a_mistyped_year_is_refused_with_its_row():
    table = weekly_rows(weeks=20)
    table.loc[43, "date"] = table.loc[43, "date"].replace(year=2204)
    with pytest.raises(UserError, match="row 43: 2204"):
        rows_of(table)


@pytest.mark.parametrize("zone", ["UTC", "America/Sao_Paulo"])
def test_times_with_a_zone_fall_in_the_weeks_in_which_they_are_written(zone):
    table = order_lines()
    zoned = table.assign(ordered=table["ordered"].dt.tz_localize(zone).astype(str))
    pd.testing.assert_frame_equal(*(load_sales(t, MarketSettings()).weekly for t in (table, zoned)))
