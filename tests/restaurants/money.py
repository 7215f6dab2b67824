"""Which columns of money an export shows, and what they hold for a line, an order or a day."""

from collections import Counter

UNTAXED = {
    "amount": 45, "net": 12, "gross, discount, net": 18, "gross, discount": 4,
    "subtotal_before, discount, total": 10, "amount, discount": 5, "amount_before, discount": 2,
}  # fmt: skip
TAXED = {
    "net, tax, total": 16, "gross, discount, net, tax, total": 22, "gross, discount, net, tax": 10,
    "gross, discount, tax, total": 5, "subtotal_before, discount, tax, total": 12,
    "subtotal_after, discount, tax, total": 5, "subtotal_after, tax, total": 7, "total, tax": 6,
    "amount, tax": 5, "net, tax": 3,
}  # fmt: skip
TAX_INCLUDED = {
    "with_tax, tax, net": 25, "with_tax, tax": 10, "net, with_tax": 8,
    "gross, discount, net_with_tax, tax, total": 7,  # as Loyverse writes it
}  # fmt: skip
BEFORE_DISCOUNT = {"gross", "subtotal_before", "amount_before"}


class Cents(int):
    """An amount of money, which is written differently from a count."""


def usual_layouts(business):
    return {None: UNTAXED, "added": TAXED, "included": TAXED | TAX_INCLUDED}[business.tax]


def draw_fields(dice, business, layouts, charges):
    """Draw one of `layouts`, and add the columns that this business needs besides."""
    fields = dice.pick("money", layouts).split(", ")
    if "tax" in fields:
        at = fields.index("tax")
        fields[at : at + 1] = _tax_fields(dice, business)
    at = fields.index("total") if "total" in fields else len(fields)
    fields[at:at] = charges
    if business.refunds == "column":
        fields += ["refunded", "refunded_tax"] if business.tax else ["refunded"]
    return fields


def _tax_fields(dice, business):
    if business.rates["food"] != business.rates["drinks"]:
        return ["tax_food", "tax_drinks"] if dice.has("tax by rate", 0.25) else ["tax"]
    if business.tax == "added" and dice.has("tax in halves", 0.1):
        return ["tax_first", "tax_second"]
    return ["tax"]


def add_up(lines, charges=None):
    """Return the sums from which every column of money follows."""
    sums = Counter(charges)
    for line in lines:
        sums["gross"] += line.quantity * line.price
        sums["discount"] += line.discount
        sums["net"] += line.net
        sums[f"tax_{line.category}"] += line.tax
        if line.refunded:
            sums["refunded"] += line.net + line.tax
            sums["refunded_tax"] += line.tax
    return sums


class Ledger:
    """One till's way of turning sums into columns."""

    def __init__(self, dice, business, fields):
        self.fields = fields
        self.tax_included = business.tax == "included"
        self.tip_in_total = {"tip", "total"} <= set(fields) and dice.has("tip in total", 0.7)
        negative = "discount" in fields and dice.has("negative discounts", 0.3)
        self.deduction_sign = -1 if negative else 1
        self.commission = dice.choice([0.15, 0.25, 0.3])

    def cells(self, sums, sign=1):
        figures = self.figures(sums)
        return {field: Cents(sign * figures.get(field, sums[field])) for field in self.fields}

    def figures(self, sums):
        tax = sums["tax_food"] + sums["tax_drinks"]
        with_tax = sums["net"] + tax
        charged = with_tax if self.tax_included else sums["net"]
        total = with_tax + sums["service"] + sums["fee"] + sums["gift"]
        total += sums["tip"] if self.tip_in_total else 0
        commission, card_fee = round(charged * self.commission), round(total * 0.026)
        return {
            **dict.fromkeys(BEFORE_DISCOUNT, sums["gross"]),
            **dict.fromkeys(["amount", "subtotal_after", "line_price"], charged),
            **dict.fromkeys(["with_tax", "net_with_tax"], with_tax),
            "discount": self.deduction_sign * sums["discount"],
            "refunds": self.deduction_sign * sums["refunds"],
            "tax": tax,
            "tax_first": tax // 2,
            "tax_second": tax - tax // 2,
            "total": total,
            "commission": self.deduction_sign * commission,
            "payout": with_tax + sums["tip"] + sums["fee"] - commission,
            "card_fee": -card_fee,
            "deposit": total - card_fee,
        }
