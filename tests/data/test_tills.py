"""One set of invented sales, laid out as different tills would export it."""

import numpy as np
import pandas as pd
import pytest

from deepshift.data.load import load
from deepshift.errors import UserError

rng = np.random.default_rng(0)
COUNT = 600
ORDER = np.arange(COUNT) // 3
FIRST = np.arange(COUNT) % 3 == 0
WHEN = pd.Timestamp("2024-03-04 11:00") + pd.to_timedelta(ORDER // 10 * 24 + ORDER % 10, "h")
PRICES = rng.integers(300, 2000, 12) / 100
KIND = rng.integers(12, size=COUNT)
ITEM = np.char.add("Dish ", KIND.astype(str))
PRICE, QTY = PRICES[KIND], rng.integers(1, 4, COUNT)
GROSS = (PRICE * QTY).round(2)
DISCOUNT = np.where(rng.random(COUNT) < 0.2, 1.5, 0)
NET = (GROSS - DISCOUNT).round(2)
TAX, VAT = (0.0825 * NET).round(2), (0.2 * NET).round(2)
TIP = np.where(rng.random(COUNT) < 0.5, 2.0, 0)
VOID = rng.random(COUNT) < 0.05
SIGN = np.where(VOID, -1, 1)
ISO, DATE, TIME = WHEN.astype(str), WHEN.strftime("%Y-%m-%d"), WHEN.strftime("%H:%M:%S")


def by_order(values):
    return pd.Series(values).groupby(ORDER).transform("sum").round(2)


def euros(values):
    return [f"{value:.2f} €".replace(".", ",") for value in values]


TILLS = {
    "an order total with tax but not tip": (
        {
            "Order Date": WHEN.strftime("%d-%b-%Y %I:%M %p EDT"),
            "Order ID": range(COUNT),
            "Tax Amount": TAX,
            "Tip": TIP,
            "Discount": -DISCOUNT,
            "Order Total": NET + TAX,
            "Payments Total": NET + TAX,
            "Refunds Total": np.where(VOID, NET + TAX, 0),
            "Order Payment State": "Paid",
        },
        NET * ~VOID,
    ),
    "a total with tax and tip": (
        {"Created": ISO, "Tax": TAX, "Tip": TIP, "Total": NET + TAX + TIP},
        NET,
    ),
    "a total before tax": ({"Created": ISO, "Tax": TAX, "Total": NET}, NET),
    "a subtotal before discounts": (
        {
            "Date": ISO,
            "Subtotal": GROSS,
            "Discount": DISCOUNT,
            "Tax": TAX,
            "Total": NET + TAX,
            "Status": np.where(VOID, "Cancelled", "Completed"),
        },
        NET * ~VOID,
    ),
    "order figures on the first line only": (
        {
            "Name": ORDER,
            "Paid at": (WHEN + pd.Timedelta(days=1)).astype(str),
            "Subtotal": by_order(NET).where(FIRST),
            "Taxes": by_order(TAX).where(FIRST),
            "Total": by_order(NET + TAX).where(FIRST),
            "Discount Amount": by_order(DISCOUNT).where(FIRST),
            "Created at": ISO + " -0500",
            "Lineitem quantity": QTY,
            "Lineitem name": ITEM,
            "Lineitem price": PRICE,
            "Cancelled at": "",
            "Location": "",
        },
        NET,
    ),
    "an order's total on each of its lines": (
        {"Date": ISO, "Order ID": ORDER, "Item": ITEM, "Order Total": by_order(NET)},
        NET,
    ),
    "that, beside line prices": (
        {
            "Date": ISO,
            "Order ID": ORDER,
            "Item": ITEM,
            "Qty": QTY,
            "Price": PRICE,
            "Total": by_order(GROSS),
        },
        GROSS,
    ),
    "net and gross line prices, and positive refunds": (
        {
            "Date": WHEN.strftime("%d/%m/%Y, %H:%M"),
            "Type": np.where(VOID, "Refund", "Sales"),
            "Quantity": QTY,
            "Description": ITEM,
            "Price before discount": GROSS,
            "Discount": DISCOUNT,
            "Price (Gross)": NET + VAT,
            "Price (Net)": NET,
            "Tax": VAT,
            "Tax rate": "20%",
        },
        NET * SIGN,
    ),
    "a final price": (
        {
            "Date": DATE,
            "Time": TIME,
            "Receipt number": ORDER,
            "Name": ITEM,
            "Quantity": QTY,
            "Price (GBP)": PRICE,
            "Discount (GBP)": -DISCOUNT,
            "Final price (GBP)": NET,
            "Cost price": 1.0,
        },
        NET,
    ),
    "an amount with VAT": ({"Timestamp": ISO, "Amount": NET + VAT, "VAT": VAT, "Fee": 0.3}, NET),
    "payments with their tax, some failed": (
        {
            "Payment Date": ISO,
            "Amount": NET + TAX,
            "Tax Amount": TAX,
            "Tip Amount": TIP,
            "Result": np.where(VOID, "Declined", "SUCCESS"),
            "Receipt email": np.where(TIP > 0, "ok", np.where(FIRST, "failed", "ok")),
        },
        NET * ~VOID,
    ),
    "an amount before an odd rate of tax": (
        {
            "Date": ISO,
            "Amount": NET,
            "Tax": (0.091 * NET).round(2),
            "Result": np.where(VOID, "FAIL", ""),
        },
        NET * ~VOID,
    ),
    "covers and the weather": ({"Date": ISO, "Temp": 20 + KIND / 10, "Covers": QTY}, QTY),
    "gross sales and discounts": (
        {"Date": ISO, "Gross Sales": GROSS, "Discounts": -DISCOUNT, "Tax": TAX},
        NET,
    ),
    "a net price that is a line total": (
        {
            "Sent Date": ISO,
            "Order Date": ISO,
            "Menu Item": ITEM,
            "Gross Price": GROSS,
            "Net Price": NET,
            "Qty": QTY,
            "Void?": VOID,
        },
        NET * ~VOID,
    ),
    "a coffee shop": (
        {
            "transaction_id": range(COUNT),
            "transaction_date": WHEN.strftime("%m/%d/%y"),
            "transaction_time": TIME,
            "transaction_qty": QTY,
            "store_id": 5,
            "store_location": "Astoria",
            "product_id": KIND,
            "unit_price": PRICE,
        },
        GROSS,
    ),
    "a pizzeria": (
        {
            "pizza_id": range(COUNT),
            "order_id": ORDER,
            "quantity": QTY,
            "order_date": WHEN.strftime("%d-%m-%Y"),
            "order_time": TIME,
            "unit_price": PRICE,
            "total_price": GROSS,
        },
        GROSS,
    ),
    "a vending machine": (
        {"date": DATE, "datetime": ISO + ".520", "cash_type": "card", "money": NET},
        NET,
    ),
    "a supermarket": (
        {
            "Branch": "A",
            "Unit price": PRICE,
            "Quantity": QTY,
            "Tax 5%": GROSS * 0.05,
            "Total": GROSS * 1.05,
            "Date": DATE,
            "Time": TIME,
            "cogs": GROSS,
            "gross income": GROSS * 0.05,
        },
        GROSS,
    ),
    "a price for one": (
        {"Date": ISO, "Item": ITEM, "Qty": QTY * SIGN, "Price": PRICE},
        GROSS * SIGN,
    ),
    "a price for the line": ({"Date": ISO, "Item": ITEM, "Qty": QTY, "Price": GROSS}, GROSS),
    "an amount that is a quantity": ({"Date": ISO, "Amount": QTY, "Price": PRICE}, GROSS),
    "an amount that is a unit price": (
        {"Date": ISO, "Qty": QTY, "Amount": PRICE, "Total": GROSS},
        GROSS,
    ),
    "orders, their lines and their payments in one ledger": (
        {
            "Date": ISO,
            "Line Type": np.resize(["Sale", "Sale Line", "Payment"], COUNT),
            "Subtotal": NET,
        },
        NET * FIRST,
    ),
    "voids as reversing rows": (
        {
            "Date": ISO,
            "Type": np.resize(["SALE", "VOID", "SALE"], COUNT),
            "PreTax": NET[ORDER] * np.resize([1, -1, 1], COUNT),
        },
        NET[ORDER] * FIRST,
    ),
    "payouts among the sales": (
        {"Date": ISO, "Transaction type": np.where(VOID, "Payout", "Sale"), "Amount": NET},
        NET * ~VOID,
    ),
    "German": (
        {
            "Datum": WHEN.strftime("%d.%m.%Y"),
            "Uhrzeit": TIME,
            "Artikel": ITEM,
            "Menge": QTY,
            "Einzelpreis": euros(PRICE * 1.2),
            "Brutto": euros(NET + VAT),
            "MwSt.": euros(VAT),
            "Netto": euros(NET),
            "Storno": np.where(VOID, "ja", "nein"),
        },
        NET * ~VOID,
    ),
    "French": (
        {
            "Date": WHEN.strftime("%d/%m/%Y"),
            "Heure": WHEN.strftime("%Hh%M"),
            "Qté": QTY,
            "Total TTC": euros(NET + VAT),
            "TVA": euros(VAT),
        },
        NET,
    ),
    "Spanish": (
        {"Fecha": DATE, "Hora": TIME, "Cantidad": QTY, "Precio unitario": euros(PRICE)},
        GROSS,
    ),
    "hourly totals": (
        {
            "Business Date": DATE,
            "Hour": WHEN.hour,
            "Orders": QTY,
            "Avg Sales": NET / QTY,
            "NetSales": NET,
        },
        NET,
    ),
    "tips and gift cards as lines": (
        {
            "Date": ISO,
            "Descripción": np.where(VOID, "Propina", np.where(TIP > 0, ITEM, "eGift Card")),
            "Payment": "Gift card",
            "Amount": NET,
        },
        NET * ~VOID * (TIP > 0),
    ),
    "deferred lines": ({"Date": ISO, "Net Price": NET, "Deferred": VOID}, NET * ~VOID),
    "denied payments": (
        {"Paid Date": ISO, "Amount": NET, "Status": np.where(VOID, "DENIED", "CAPTURED")},
        NET * ~VOID,
    ),
    "orders left open": (
        {"Date": ISO, "Total": NET, "Order Payment State": np.where(VOID, "Open", "Paid")},
        NET * ~VOID,
    ),
    "cancelled refunds": (
        {
            "Date": ISO,
            "Receipt type": np.resize(["Sale", "Refund", "Sale"], COUNT),
            "Net sales": NET[ORDER] * np.resize([1, -1, 1], COUNT),
            "Status": np.resize(["Closed", "Cancelled", "Closed"], COUNT),
        },
        NET[ORDER] * np.resize([1, 0, 1], COUNT),
    ),
    "a net price, one unit at a time": (
        {
            "Date": ISO,
            "Gross Price": PRICE,
            "Discount": DISCOUNT,
            "Net Price": PRICE - DISCOUNT,
            "Qty": 1,
        },
        PRICE - DISCOUNT,
    ),
    "item ids that a spreadsheet has rounded": (
        {
            "Date": ISO,
            "Order Id": "5E+17",
            "Item Id": "5E+17",
            "Menu Item": ITEM,
            "Price": GROSS,
            "Qty": QTY,
        },
        GROSS,
    ),
    "a price that adds up with its tax": (
        {
            "Fecha": ISO,
            "Cantidad": QTY,
            "Precio (Bruto)": PRICE * 1.2,
            "Precio (Neto)": PRICE,
            "IVA": 0.2 * PRICE,
        },
        PRICE,
    ),
    "prices before and after a discount, in Danish": (
        {"Dato": ISO, "Antal": QTY, "Pris": GROSS, "Rabat": -DISCOUNT, "Endelig pris": NET},
        NET,
    ),
    **{
        f"a discount like {cells.max()} under {name}": (
            {"Date": ISO, "Qty": QTY, "Unit price": PRICE, name: cells},
            GROSS * np.where(TIP > 0, 0.75, 1),
        )
        for name, cells in [
            ("Discount %", 12.5 * TIP),
            ("Discount", pd.Series(np.where(TIP > 0, "25%", ""))),
            ("Discount", TIP / 8),
            ("Discount", 12.5 * TIP),
        ]
    },
    "a total before a percentage off": (
        {
            "Date": ISO,
            "Item": ITEM,
            "Unit Price": PRICE,
            "Qty": QTY,
            "Total": GROSS,
            "Discount %": 5 * TIP,
        },
        GROSS * (1 - TIP / 20),
    ),
    "a total at a price that is already reduced": (
        {
            "Date": ISO,
            "Item": ITEM,
            "Unit Price": PRICE - TIP,
            "Qty": QTY,
            "Total": (PRICE - TIP) * QTY,
            "Discount": TIP * QTY,
        },
        (PRICE - TIP) * QTY,
    ),
    "sales, and what is left after costs": (
        {"Date": ISO, "Sales": NET + 9, "Expenses": PRICE, "Net": NET + 9 - PRICE},
        NET + 9,
    ),
    "covers alone": ({"Date": ISO, "Table": KIND, "# of Guests": QTY}, QTY),
    "an unknown language": ({"päivä": DATE, "klo": TIME, "myynti": NET}, NET),
}


DOUBTFUL = [
    "payments with their tax, some failed",  # 8.25% within the amount is 7.62% of it
    "a price that adds up with its tax",  # and yet does not grow with the quantity
    "a total at a price that is already reduced",  # by more than is left of it
]


def by_shift(reading):
    return reading.table().groupby(["date", "shift"], observed=True)["sales"].sum().to_dict()


def by_hand(amounts):
    shift = pd.cut(WHEN.hour, [0, 13, 17, 23], labels=["lunch", "afternoon", "dinner"])
    sums = pd.Series(amounts).groupby([WHEN.normalize(), shift], observed=True).sum()
    return pytest.approx(sums.to_dict(), abs=1e-3)


@pytest.mark.parametrize("till", [till for till in TILLS if till not in DOUBTFUL])
def test_net_sales_are_found_without_settings(read, till):
    columns, expected = TILLS[till]
    reading = read(pd.DataFrame(columns))
    assert by_shift(reading) == by_hand(expected)
    assert reading.reconciliation["rows"].sum() == COUNT


@pytest.mark.parametrize("till", DOUBTFUL)
def test_net_sales_are_offered_where_the_rows_leave_a_doubt(offered, till):
    columns, expected = TILLS[till]
    assert by_hand(expected) in [by_shift(own) for own in offered(pd.DataFrame(columns))]


@pytest.mark.parametrize("till", ["an order's total on each of its lines", "French"])
def test_the_resolved_settings_repeat_the_reading(read, till):
    reading = read(pd.DataFrame(TILLS[till][0]))
    assert load(reading.settings).panel.digest() == reading.panel.digest()


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (
            {"Date": ISO, "Food Sales": NET, "Bar Sales": TAX},
            r"--data\.value 'Food Sales\+Bar Sales'",
        ),
        ({"Date": ISO, "Cash": QTY, "Card": KIND, "Covers": QTY}, r"Cash \+ Card"),
        ({"Date": ISO, "Till": NET, "Covers": QTY}, "any of: Till, Covers"),
        ({"Date": ISO, "Item": ITEM, "Transaction": ORDER}, r"--data\.value rows"),
        ({"Date": ISO, "Total": NET, "Tip": TIP}, r"--data\.subtract Tip"),
        ({"Date": ISO[:2], "Item": ["a", "b"], "Qty": [1, 2], "Price": [3, 8]}, "Qty × Price"),
        ({"Date": ISO, "Qty": QTY, "Unit price": "about 3"}, "row 2 and 599 more"),
        ({"Sale Date": ISO, "Order Date": ISO[::-1], "Sales": NET}, r"--data\.time"),
        ({"Item": ITEM, "Sales": NET}, r"--data\.time"),
    ],
)
def test_a_doubtful_reading_stops_and_names_the_setting(read, columns, message):
    with pytest.raises(UserError, match=message):
        read(pd.DataFrame(columns))


def test_a_dining_option_is_not_a_store_and_a_service_type_is_not_a_shift(read):
    place = np.where(VOID, "Takeaway", "In-store")
    reading = read(pd.DataFrame({"Date": ISO, "Location": place, "Service": place, "Sales": NET}))
    assert reading.panel.keys.to_dict("list") == {"shift": ["lunch", "afternoon", "dinner"]}


def test_columns_joined_by_a_plus_are_added_and_an_empty_cell_adds_nothing(read):
    reading = read("Date,Food,Bar\n2024-03-04,10.5,2\n2024-03-05,,3", value="food + Bar")
    assert reading.panel.sales.tolist() == [[12.5, 3]]
    assert load(reading.settings).panel.digest() == reading.panel.digest()
    assert read("Date,F+B\n2024-03-04,7", value="F+B").panel.sales.tolist() == [[7]]


@pytest.mark.parametrize("pair", ["Food Sales,Bar Sales", "Cash,Card", "Wet,Dry"])
def test_two_columns_of_money_are_not_multiplied(read, pair):
    row = "10.25,2.75" if pair == "Wet,Dry" else "10,2"
    with pytest.raises(UserError, match="looks like a quantity"):
        read(f"Date,{pair}\n2024-03-04,{row}", value=pair)


@pytest.mark.parametrize("pair", ["Kg,Rate", "Fish,Price", "Qty,Amount"])
def test_a_quantity_need_not_be_whole(read, pair):
    assert read(f"Date,{pair}\n2024-03-04,1.5,2.5", value=pair).panel.sales.tolist() == [[3.75]]


def test_a_daily_tables_unused_columns_are_named(read):
    table = "date,weekday,sales,promo\n2024-03-04,Mon,5,0\n2024-03-05,Tue,6,0\n2024-03-06,Wed,,1"
    assert any(note.startswith("Columns not used: promo. ") for note in read(table).notes)
    assert not any("not used" in note for note in read(table, known="promo").notes)


def test_lines_of_several_units_count_however_far_down_they_start(read):
    ones = pd.DataFrame({"Date": ISO, "Item": ITEM, "Qty": 1, "Price": PRICE})
    rows = pd.concat([ones] * 9 + [ones.assign(Qty=QTY, Price=GROSS)])
    assert np.nansum(read(rows).panel.sales) == pytest.approx(9 * PRICE.sum() + GROSS.sum())


def test_a_status_that_is_not_understood_is_asked_about(offered):
    rows = pd.DataFrame({"Date": ISO, "Sales": NET, "Status": np.where(VOID, "Held", "Paid")})
    totals = [np.nansum(own.panel.sales) for own in offered(rows, "--data.exclude Status=Held")]
    assert totals == pytest.approx([NET.sum(), NET @ ~VOID, NET @ SIGN])


def test_an_open_day_is_no_open_order(read):
    table = "date,status,sales,x\n2024-03-04,open,5,\n2024-03-05,closed,0,\n2024-03-06,open,7,"
    assert read(table).panel.sales.tolist() == [[5, 0, 7]]


@pytest.mark.parametrize(
    ("header", "cell", "unit", "currency"),
    [
        ("Sales", '"1,20 €"', "sales", "€"),
        ("Sales (DKK)", 5, "sales", "DKK"),
        ("# of Guests", 5, "guests", ""),
        ("Qty", 5, "units", ""),
    ],
)
def test_what_is_counted_and_its_currency_are_known(read, header, cell, unit, currency):
    reading = read(f"Date,{header}\n2024-03-04,{cell}")
    assert (reading.unit, reading.currency) == (unit, currency)


def test_shifts_that_are_not_understood_are_refused(read):
    with pytest.raises(UserError, match='no shifts "15min"'):
        read(pd.DataFrame({"Date": ISO, "Sales": NET}), shifts="15min")
