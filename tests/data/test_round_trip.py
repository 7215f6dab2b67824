"""Random sales, saved in a random dialect, read back as they were."""

import numpy as np
import pandas as pd
import pytest

from deepshift.data.load import load
from deepshift.data.settings import DataSettings

DATES = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%Y/%m/%d"]
MONEY = ["{:.2f}", "{:,.2f}", "${:,.2f}", "{:,.2f} €"]


@pytest.mark.parametrize("seed", range(30))
def test_sales_are_the_same_in_any_dialect_and_row_order(seed, tmp_path):
    random = np.random.default_rng(seed)
    first = pd.Timestamp("2023-01-01") + pd.Timedelta(days=int(random.integers(700)))
    stores = ["Café, Nord", 'Joe\'s "Grill"', "south; east"][: random.integers(2, 4)]
    index = pd.MultiIndex.from_product([stores, pd.date_range(first, periods=45)])
    sales = pd.Series(random.uniform(500, 5000, len(index)).round(2), index)
    sales = sales.sample(frac=0.9, random_state=seed)

    amounts = sales.map(str(random.choice(MONEY)).format)
    if random.random() < 0.5:
        amounts = amounts.str.translate(str.maketrans(",.", ".,"))
    days = sales.index.get_level_values(1).strftime(str(random.choice(DATES)))
    table = pd.DataFrame({"Store": sales.index.get_level_values(0), "Date": days})
    table = table.assign(Sales=amounts.to_numpy()).iloc[:, random.permutation(3)]
    text = table.to_csv(sep=random.choice([",", ";", "\t"]), index=False, lineterminator="\n")
    text = random.choice(["", "Sales report\n\n"]) + text + random.choice(["", "\n\n"])
    path = tmp_path / "sales.csv"
    encoding, newline = (
        random.choice(["utf-8", "utf-8-sig", "utf-16"]),
        random.choice(["\n", "\r\n"]),
    )
    path.write_text(text, encoding=encoding, newline=newline)

    back = load(DataSettings(path=str(path))).table().query("status == 'open'")
    assert back.set_index(["Store", "date"])["sales"].to_dict() == pytest.approx(sales.to_dict())
