"""Time `deepshift prepare` beside plain pandas doing the same sums, as whole commands.

    python scripts/bench_prepare.py [--lines 10000000] [--bakery "Bakery sales.csv.zip"] [--out CSV]

The generated files have 20 stores and two years. `items` has a date, a time, a quantity and a unit
price such as "1,20 €"; `orders` has one US timestamp to the second, a net amount and a void flag.
pandas is told the columns and formats that deepshift has to find. The totals must agree.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import CSVWriter, WriteOptions
from stopwatch import measure, report

STORES, DAYS = 20, 730
SHIFTS = {"morning": 4, "lunch": 10, "afternoon": 14, "dinner": 18, "late": 23}


def generate(case: str, lines: int, path: Path) -> None:
    rng = np.random.default_rng(0)
    writer = None
    for days in np.array_split(np.arange(DAYS), 20):
        count = lines // 20
        seconds = np.sort(
            rng.choice(days, count) * 86400 + rng.integers(7 * 3600, 23 * 3600, count)
        )
        stamps = pa.array(np.datetime64("2023-01-01", "s") + seconds)
        item = rng.integers(200, size=count)
        columns = {
            "store": pa.array([f"Store {n}" for n in range(STORES)]).take(
                rng.integers(STORES, size=count)
            )
        }
        if case == "items":
            prices = [f"{0.9 + 0.1 * n:.2f} €".replace(".", ",") for n in range(200)]
            columns |= {
                "date": stamps.cast(pa.date32()),
                "time": pc.strftime(stamps, "%H:%M"),
                "ticket_number": seconds // 20,
                "article": pa.array([f"ARTICLE {n}" for n in range(200)]).take(item),
                "Quantity": rng.integers(1, 4, count),
                "unit_price": pa.array(prices).take(item),
            }
        else:
            amount = rng.gamma(3, 9, count).round(2)
            columns |= {
                "Order Id": rng.integers(10**11, 10**12, count),
                "Opened": pc.strftime(stamps, "%m/%d/%Y %I:%M:%S %p"),
                "Net Sales": amount,
                "Tax": (0.08 * amount).round(2),
                "Voided": rng.random(count) < 0.004,
            }
        table = pa.table(columns)
        writer = writer or CSVWriter(path, table.schema, write_options=WriteOptions())
        writer.write(table)
    writer.close()


def plain_pandas(case: str, path: Path, out: Path) -> None:
    if case == "orders":
        rows = pd.read_csv(path, usecols=["store", "Opened", "Net Sales", "Voided"])
        rows = rows[~rows["Voided"]]
        stamps = pd.to_datetime(rows["Opened"], format="%m/%d/%Y %I:%M:%S %p")
        sales = rows["Net Sales"]
    else:
        rows = pd.read_csv(
            path, usecols=lambda name: name in ("store", "date", "time", "Quantity", "unit_price")
        )
        stamps = pd.to_datetime(rows["date"] + " " + rows["time"], format="%Y-%m-%d %H:%M")
        prices = rows["unit_price"].str.replace(" €", "").str.replace(",", ".").astype(float)
        sales = rows["Quantity"] * prices
    shifted = stamps - pd.Timedelta(hours=4)
    shift = pd.cut(shifted.dt.hour + 4, [*SHIFTS.values(), 28], right=False, labels=list(SHIFTS))
    keys = [rows["store"]] if "store" in rows else []
    keys += [shift.rename("shift"), shifted.dt.normalize().rename("date")]
    sales.rename("sales").groupby(keys, observed=False).sum().to_csv(out)


def compare(case: str, path: Path, folder: Path) -> dict:
    ours, our_memory, _ = measure("-m", "deepshift", "prepare", path, "--out", folder / case)
    peer, peer_memory, _ = measure(__file__, "--pandas", case, path, folder / "peer.csv")
    totals = [
        pd.read_csv(file)["sales"].sum()
        for file in (folder / case / "sales.csv", folder / "peer.csv")
    ]
    np.testing.assert_allclose(*totals, rtol=1e-9)
    return {
        "case": case,
        "ours": ours,
        "peer": peer,
        "peer_name": "pandas",
        "ratio": peer / ours,
        "ours_gb": our_memory,
        "peer_gb": peer_memory,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--lines", type=int, default=10_000_000)
    parser.add_argument(
        "--cases", nargs="*", default=["items", "orders"], choices=["items", "orders"]
    )
    parser.add_argument("--bakery", type=Path, help="the French bakery's export")
    parser.add_argument("--keep", type=Path, help="a folder to keep the generated files in")
    parser.add_argument("--out", type=Path)
    parser.add_argument("--pandas", nargs=3, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.pandas:
        plain_pandas(args.pandas[0], *map(Path, args.pandas[1:]))
        return
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        rows = [compare("bakery", args.bakery, folder)] if args.bakery else []
        for case in args.cases:
            path = (args.keep or folder) / f"{case}-{args.lines}.csv"
            if not path.exists():
                generate(case, args.lines, path)
            rows.append(compare(case, path, folder))
    report(rows, args.out)


if __name__ == "__main__":
    main()
