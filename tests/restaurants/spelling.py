"""How one export spells money, dates and times as text."""

import datetime as dt

from restaurants.money import Cents

ENGLISH_DATES = {
    "%Y-%m-%d": 38, "%m/%d/%Y": 18, "{month}/{day}/%Y": 8, "{month}/{day}/%y": 6, "%d/%m/%Y": 16,
    "%d-%b-%Y": 3, "%b {day}, %Y": 4, "{day} %B %Y": 2, "%Y/%m/%d": 2, "%Y%m%d": 2,
    "%a %d %b %Y": 1,
}  # fmt: skip
EUROPEAN_DATES = {"%Y-%m-%d": 30, "%d/%m/%Y": 35, "%d.%m.%Y": 22, "%d-%m-%Y": 7, "%d/%m/%y": 6}


class Spelling:
    def __init__(self, dice, language):
        english = language in ("English", "abbreviations")
        self.decimal_comma = dice.has("decimal comma", 0.03 if english else 0.7)
        self.date = dice.pick("dates", ENGLISH_DATES if english else EUROPEAN_DATES)
        self.time = dice.weighted({"%H:%M:%S": 45, "%H:%M": 35, "%I:%M %p": 25 * english})
        iso = self.date == "%Y-%m-%d" and self.time == "%H:%M:%S"
        self.joint = "T" if iso and dice.chance(0.3) else " "
        symbols = ["${}", "${}", "£{}"] if english else ["{} €", "€{}"]
        self.currency = dice.choice(symbols) if dice.has("currency signs", 0.18) else "{}"
        self.thousands = "," if dice.chance(0.25) else ""
        self.negative = "({})" if english and dice.chance(0.12) else "-{}"
        self.short = self.currency == "{}" and dice.chance(0.25)  # 12.5 for 12.50

    def text(self, cell):
        if cell is None:
            return ""
        if isinstance(cell, Cents):
            return self._money(cell)
        if isinstance(cell, float):
            return self._marks(f"{cell:g}")
        if isinstance(cell, dt.datetime):
            return self.text(cell.date()) + self.joint + self.text(cell.time())
        if isinstance(cell, dt.date):
            return cell.strftime(self.date.format(month=cell.month, day=cell.day))
        if isinstance(cell, dt.time):
            return cell.strftime(self.time)
        return str(cell)

    def _money(self, cents):
        digits = f"{abs(cents) / 100:{self.thousands}.2f}"
        if self.short:
            digits = digits.rstrip("0").rstrip(".")
        amount = self.currency.format(self._marks(digits))
        return self.negative.format(amount) if cents < 0 else amount

    def _marks(self, digits):
        return digits.translate(str.maketrans(",.", ".,")) if self.decimal_comma else digits
