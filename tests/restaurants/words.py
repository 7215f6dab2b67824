"""One export's words for its headers and cells. In `words.csv`, a bar separates spellings."""

import csv
from pathlib import Path

from restaurants.names import ODD_STORE_HEADERS

LANGUAGES = {
    "English": 70, "French": 7, "German": 6, "Spanish": 7, "Italian": 5, "Finnish": 2,
    "abbreviations": 3,
}  # fmt: skip
CASES = {
    None: lambda header: header,
    "sentence": str.capitalize,
    "upper": str.upper,
    "snake": lambda header: header.lower().replace(" ", "_"),
    "joined": lambda header: header.replace(" ", ""),
}
# Beside one of these, calling the bare sales "Total" would be a lie.
ADDED_TO_SALES = {"tax", "tax_first", "tax_food", "service", "fee", "gift", "total"}

with Path(__file__).with_suffix(".csv").open(encoding="utf-8") as file:
    SPELLINGS = {row["key"]: row for row in csv.DictReader(file, delimiter=";")}


class Words:
    def __init__(self, dice):
        self.dice = dice
        self.language = dice.pick("language", LANGUAGES)
        self.case = CASES[dice.weighted(dict(zip(CASES, [60, 12, 5, 18, 5], strict=True)))]
        self.chosen = {key: dice.choice(self.spellings(key)) for key in SPELLINGS}
        self.chosen["no"] = self.spellings("no")[self.spellings("yes").index(self["yes"])]

    def __getitem__(self, key):
        return self.chosen[key]

    def spellings(self, key):
        return SPELLINGS[key][self.language].split("|")

    def headers(self, fields, of_order=()):
        """Give each field a header of its own. Those in `of_order` say that they are an order's."""
        headers = {}
        for field in fields:
            spellings = [self[field], *self.spellings(field), f"{self[field]} 2"]
            if field == "amount" and ADDED_TO_SALES.intersection(fields):
                spellings = [name for name in spellings if name not in self.spellings("total")]
            if field in of_order:
                spellings = [self["of_order"].format(spelling) for spelling in spellings]
            if field == "store" and self.dice.has("unknown store header", 0.15):
                spellings = [self.dice.choice(ODD_STORE_HEADERS)]
            cased = map(self.case, spellings)
            headers[field] = next(header for header in cased if header not in headers.values())
        return headers
