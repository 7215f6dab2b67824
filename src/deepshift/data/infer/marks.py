"""Which columns say what became of a row, and which rows may be no sales."""

import numpy as np

from deepshift.data import vocabulary
from deepshift.data.apply.counting import WORDS_APART, ask_about_words
from deepshift.data.apply.marks import FLAGS, GOODS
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
DISH_PRICES = 12  # distinct amounts that quantities and discounts give one dish
_TIP = rf"(.*\W)?({vocabulary.TIP_LINE})(\W.*)?"


def with_marks(draft: Draft) -> Draft:
    """With the `marks` and the `goods`. Where rows are counted, whatever they hold counts."""
    for setting in ("marks", "goods"):
        given = getattr(draft.settings, setting)
        if given is None or (draft.again and given != "none"):
            counted = setting == "goods" and draft.settings.value == ROWS
            unsought = counted or is_prepared(draft.table)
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
    """A column with one word in nearly all rows may be a status, if its header allows that."""
    profile, rows = draft.profile, draft.roles.rows
    spare = [n for n in spare if not names.called(n, vocabulary.SIDE_PROCESS, vocabulary.PAYMENT)]
    if not (profile.foreign or profile.unknown_language):
        spare = names.named(spare, vocabulary.OUTCOME_WORD)
    amount = profile.numbers(draft.measure.factors[-1])
    for name in [n for n in spare if n not in profile.roles or set(profile.size(n)) == {0, 1}]:
        column = labels(profile.cells[name])
        counts = np.bincount(column.codes)
        known = matching(profile.values(name), vocabulary.SUSPECT).any()  # `marks` decides on it
        rare = len(counts) <= WORDS_APART + 1 and counts.max() > USUAL_WORD * counts.sum()
        if rare and not known:
            told = column.isin(rows["keep"].get(name, []) + rows["refunds"].get(name, []))
            odd = (column.codes != counts.argmax()) & ~told & (np.abs(amount) > 0)
            ask_about_words(draft.settings, name, column, amount, odd)


def ask_about_marked_days(draft: Draft) -> None:
    """Beside a day's total, a word such as Unpaid or a count of voids is seldom about all of it."""
    if draft.is_open("marks") and (marks := draft.roles.marks):
        doubt = f'"{some(marks)}" may or may not cancel the whole total beside it.'
        raise Doubt(doubt, {"marks": "none"}, {"marks": marks})


def with_dishes_kept(draft: Draft) -> Draft:
    """Rib tips are food, as they always cost the same. Kinds of row beside Sales may not be."""
    profile, roles = draft.profile, draft.roles
    amount = profile.size(roles.measure.factors[-1])
    for name in roles.goods:
        column, words = labels(profile.cells[name]), profile.values(name)
        words = words[~words.isin(roles.rows["keep"].get(name, []))]
        for word in words[matching(words, _TIP) & ~matching(words, vocabulary.TIP_LINE)]:
            paid = amount[column == word]
            if len(np.unique(paid)) <= min(DISH_PRICES, len(paid) / 2):
                draft = draft.given(**with_rows(draft.settings, "keep", name, [word]))
        sales = names.named(words, vocabulary.PLAIN_SALES, "income")
        others = [word for word in words if word not in sales]
        if sales and 0 < len(others) < FEW_WORDS:
            options = (with_rows(draft.settings, own, name, others) for own in ("exclude", "keep"))
            raise Doubt(f'column "{name}": "{some(others)}" may or may not be sales.', *options)
    return draft


def _named(draft: Draft, free: list[str], setting: str) -> list[str]:
    """Those with the header of a flag, a status or an item. A column of money is none of them."""
    profile = draft.profile
    if setting == "goods":
        named = names.named(free, vocabulary.ITEM, vocabulary.CATEGORY)
        return [n for n in named if n not in profile.roles] + draft.present(draft.settings.item)
    named = names.named(
        free, *FLAGS, vocabulary.VOID_DETAIL, vocabulary.STATUS, vocabulary.ROW_TYPE
    )
    return [n for n in named if n not in profile.roles or set(profile.size(n)) == {0, 1}]


def _ask_about_others(profile: Profile, free: list[str], setting: str, found: list[str]) -> None:
    """A word such as Void or Tip under an unknown header is not enough to drop a row."""
    aside = [vocabulary.SIDE_PROCESS, vocabulary.REMARK]
    if setting == "marks":
        pattern, most = vocabulary.SUSPECT, FEW_WORDS
        aside += [vocabulary.ITEM, vocabulary.STORE_WORD]
    else:
        pattern, most = "|".join(GOODS), MENU
        aside += [vocabulary.PAYMENT]
    doubts = {}
    for name in [n for n in free if n not in profile.roles and not names.called(n, *aside)]:
        if profile.cells[name].nunique() <= most:
            words = profile.values(name)
            tenders = setting == "goods" and matching(words, vocabulary.TENDER).any()
            doubts[name] = [] if tenders else list(words[matching(words, pattern)])
    if columns := [name for name in doubts if doubts[name]]:
        said = " or ".join(f'"{some(doubts[name])}" in "{name}"' for name in columns)
        options = dict.fromkeys([*((name,) for name in columns), tuple(columns), ()])
        choices = ({setting: [*found, *own] or "none"} for own in options)
        raise Doubt(f"rows with {said} may or may not be sales.", *choices)
