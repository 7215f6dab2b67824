"""Which columns say what became of a row."""

import numpy as np

from deepshift.data import vocabulary
from deepshift.data.apply.counting import WORDS_APART, ask_about_words
from deepshift.data.apply.ledger import Reason
from deepshift.data.apply.marks import FLAGS, GOODS, OUTCOMES, REFUND, meanings
from deepshift.data.apply.measure import Measure
from deepshift.data.apply.roles import named_rows
from deepshift.data.infer.profile import Profile
from deepshift.data.settings import DataSettings
from deepshift.errors import Doubt
from deepshift.settings import some
from deepshift.tables import names
from deepshift.tables.cells import labels, matching

FEW_WORDS, MENU = 30, 2000  # distinct cells in a status column, and in a column of items
USUAL_WORD = 0.85  # the share of rows that have a status column's word for a sale
PRICES_A_DISH = 12  # distinct amounts that quantities and discounts give one dish
_SERVICE = rf"(.*\W)?({vocabulary.FEE_LINE}|{vocabulary.GIFT_CARD})(\W.*)?"
_DROPPING = {
    word: 1 for word, mark in OUTCOMES.items() if mark in (Reason.VOIDED, Reason.REFUNDED, REFUND)
}


def named_marks(profile: Profile, free: list[str]) -> list[str]:
    """Those headed as flags or statuses. A column of money under such a name is none."""
    patterns = (*FLAGS, vocabulary.VOID_DETAIL, vocabulary.STATUS, vocabulary.ROW_TYPE)
    named = names.named(free, *patterns)
    return [n for n in named if n not in profile.roles or set(profile.size(n)) <= {0, 1}]


def named_goods(profile: Profile, free: list[str]) -> list[str]:
    return [
        n for n in names.named(free, vocabulary.ITEM, vocabulary.CATEGORY) if n not in profile.roles
    ]


def ask_about_rare_words(
    profile: Profile, settings: DataSettings, free: list[str], measure: Measure
) -> None:
    """Among foreign headers, a column in which nearly all rows have one word may be a status."""
    for name in [name for name in free if name not in profile.roles]:
        column, amount = labels(profile.cells[name]), profile.numbers(measure.factors[-1])
        counts = np.bincount(column.codes)
        if len(counts) <= WORDS_APART + 1 and counts.max() > USUAL_WORD * counts.sum():
            told = [
                w
                for own in ("keep", "refunds")
                for w in named_rows(settings, own, free).get(name, [])
            ]
            odd = (column.codes != counts.argmax()) & ~column.isin(told) & (np.abs(amount) > 0)
            ask_about_words(settings, name, column, amount, odd)


def ask_about_odd_goods(
    profile: Profile, settings: DataSettings, goods: list[str], measure: Measure
) -> None:
    """Ask about items such as Driver tip. Rib tips are food, as they always cost the same."""
    amount = np.abs(measure.amounts(profile.cells, profile.numbers)[0])
    for name in goods:
        column, words = labels(profile.cells[name]), profile.values(name)
        told = named_rows(settings, "keep", goods).get(name, [])
        words = words[(meanings(words, GOODS, 0) == 0) & ~words.isin(told)]
        odd = list(words[matching(words, _SERVICE)])
        for word in words[matching(words, rf"(.*\W)?({vocabulary.TIP_LINE})(\W.*)?")]:
            paid = amount[column == word]
            odd += [word] * bool(len(np.unique(paid)) > PRICES_A_DISH or len(paid) < FEW_WORDS)
        ask_about_words(settings, name, column, amount, column.isin(odd) & (amount > 0))


def ask_about_others(profile: Profile, free: list[str], setting: str, found: list[str]) -> None:
    """A word such as Void or Tip under an unknown header is not enough to drop a row."""
    patterns, most = (_DROPPING, FEW_WORDS) if setting == "marks" else (GOODS, MENU)
    doubts = {}
    for name in free:
        aside = names.called(
            name, vocabulary.SIDE_PROCESS, vocabulary.BREAKDOWN, vocabulary.CATEGORY
        )
        if (
            name not in [*found, *profile.roles]
            and not aside
            and profile.cells[name].nunique() <= most
        ):
            words = profile.values(name)
            if not matching(words, vocabulary.TENDER).any() or setting == "marks":
                doubts[name] = list(words[meanings(words, patterns, 0) > 0])
    if columns := [name for name in doubts if doubts[name]]:
        said = " or ".join(f'"{some(doubts[name])}" in "{name}"' for name in columns)
        options = (
            [[*found, name] for name in columns]
            + [found + columns] * bool(columns[1:])
            + [found or "none"]
        )
        raise Doubt(
            f"rows with {said} may or may not be sales.", *({setting: own} for own in options)
        )
