"""Which columns say what became of a row, and which rows may be no sales."""

import numpy as np

from deepshift.data import vocabulary
from deepshift.data.apply.counting import WORDS_APART, ask_about_words
from deepshift.data.apply.ledger import Reason
from deepshift.data.apply.marks import FLAGS, GOODS, OUTCOMES, REFUND, meanings
from deepshift.data.apply.measure import ROWS
from deepshift.data.apply.roles import is_prepared
from deepshift.data.infer.draft import Draft
from deepshift.data.infer.profile import Profile
from deepshift.data.settings import with_rows
from deepshift.errors import Doubt
from deepshift.settings import as_list, some
from deepshift.tables import names
from deepshift.tables.cells import labels, matching

FEW_WORDS, MENU = 30, 2000  # distinct cells in a status column, and in a column of items
USUAL_WORD = 0.85  # the share of rows that have a status column's word for a sale
DISH_PRICES, DISH_ROWS = 12, 30  # a dish sells at no more amounts than these, seen in so many rows
_SERVICE = rf"(.*\W)?({vocabulary.FEE_LINE}|{vocabulary.GIFT_CARD})(\W.*)?"
_TIP = rf"(.*\W)?({vocabulary.TIP_LINE})(\W.*)?"
_DROPPING = {
    word: 1 for word, mark in OUTCOMES.items() if mark in (Reason.VOIDED, Reason.REFUNDED, REFUND)
}


def with_marks(draft: Draft) -> Draft:
    """With the `marks` and the `goods`. Where rows are counted, whatever they hold counts."""
    for setting in ("marks", "goods"):
        given = getattr(draft.settings, setting)
        if given is None or (draft.again and given != "none"):
            unsought = is_prepared(draft.table) or (setting, draft.settings.value) == (
                "goods",
                ROWS,
            )
            free = [] if unsought else [name for name in draft.free if name not in as_list(given)]
            found = list(dict.fromkeys(as_list(given) + _named(draft, free, setting)))
            if not draft.declared:
                _ask_about_others(
                    draft.profile, [n for n in free if n not in found], setting, found
                )
            draft = draft.given(**{setting: found})
        elif not (draft.declared or draft.again):
            names.find_columns(given, draft.table.names)  # a name may be misspelled
    return draft


def ask_about_rare_words(draft: Draft, spare: list[str]) -> None:
    """In an unknown language, a column with one word in nearly all rows may be a status."""
    profile = draft.profile
    if not profile.foreign and names.called(profile.time[0], *vocabulary.TIME_RANKS):
        return
    amount, rows = profile.numbers(draft.measure.factors[-1]), draft.roles.rows
    for name in [name for name in spare if name not in profile.roles]:
        column = labels(profile.cells[name])
        counts = np.bincount(column.codes)
        if len(counts) <= WORDS_APART + 1 and counts.max() > USUAL_WORD * counts.sum():
            told = column.isin(rows["keep"].get(name, []) + rows["refunds"].get(name, []))
            odd = (column.codes != counts.argmax()) & ~told & (np.abs(amount) > 0)
            ask_about_words(draft.settings, name, column, amount, odd)


def ask_about_odd_goods(draft: Draft) -> None:
    """Ask about items such as Driver tip. Rib tips are food, as they always cost the same."""
    profile, roles = draft.profile, draft.roles
    amount = profile.size(roles.measure.factors[-1])
    for name in roles.goods if not roles.measure.once_per else []:
        column, words = labels(profile.cells[name]), profile.values(name)
        words = words[
            (meanings(words, GOODS, 0) == 0) & ~words.isin(roles.rows["keep"].get(name, []))
        ]
        odd = list(words[matching(words, _SERVICE)])
        for word in words[matching(words, _TIP)]:
            paid = amount[column == word]
            odd += [word] if len(np.unique(paid)) > DISH_PRICES or len(paid) < DISH_ROWS else []
        if odd := odd[:1] if len(odd) <= WORDS_APART else odd:
            options = (with_rows(draft.settings, own, name, odd) for own in ("keep", "exclude"))
            raise Doubt(f'column "{name}": "{some(odd)}" may or may not be sales.', *options)


def _named(draft: Draft, free: list[str], setting: str) -> list[str]:
    """Those with the header of a flag, a status or an item. A column of money is none of them."""
    profile = draft.profile
    if setting == "goods":
        named = names.named(free, vocabulary.ITEM, vocabulary.CATEGORY)
        return [n for n in named if n not in profile.roles] + draft.present(draft.settings.item)
    named = names.named(
        free, *FLAGS, vocabulary.VOID_DETAIL, vocabulary.STATUS, vocabulary.ROW_TYPE
    )
    return [n for n in named if n not in profile.roles or set(profile.size(n)) <= {0, 1}]


def _ask_about_others(profile: Profile, free: list[str], setting: str, found: list[str]) -> None:
    """A word such as Void or Tip under an unknown header is not enough to drop a row."""
    patterns, most = (_DROPPING, FEW_WORDS) if setting == "marks" else (GOODS, MENU)
    aside = names.named(free, vocabulary.SIDE_PROCESS, vocabulary.BREAKDOWN, vocabulary.CATEGORY)
    doubts = {}
    for name in [n for n in free if n not in profile.roles and n not in aside]:
        if profile.cells[name].nunique() <= most:
            words = profile.values(name)
            tenders = setting == "goods" and matching(words, vocabulary.TENDER).any()
            doubts[name] = [] if tenders else list(words[meanings(words, patterns, 0) > 0])
    if columns := [name for name in doubts if doubts[name]]:
        said = " or ".join(f'"{some(doubts[name])}" in "{name}"' for name in columns)
        options = dict.fromkeys([*((name,) for name in columns), tuple(columns), ()])
        choices = ({setting: [*found, *own] or "none"} for own in options)
        raise Doubt(f"rows with {said} may or may not be sales.", *choices)
