"""What a header says of its column, before any cell is looked at."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache

from deepshift.data import vocabulary
from deepshift.tables.names import called, named, rank, words

QUALIFIED = len(vocabulary.MONEY_RANKS) - 1  # the rank of a header such as Food sales
_PLAIN_WORD = r"gross|brut\w*|lord[oe]|ttc|line|item|pre[cz]+io|pri(ce|x)|preis|paid|collected|of"
_PLAIN_WORD += r"|encaisse|cobrado|pagato"
# VAT on a commission or on a promotion is no tax on the sales.
_TWO_ROLES = {"tax refund": "refunded tax", "tax cost": "cost", "tax discount": "other"}


@lru_cache(4096)
def role_of(name: str) -> str:
    """What a column of numbers would hold: a key of `vocabulary.ROLE_WORDS`, or one of these.

    `figure` is a plain name for takings, and `part` is someone's takings, such as Food sales. The
    rest are `refunded tax`, `tender`, `count`, `price` and `unknown`.
    """
    text = unqualified(name)
    if called(text, vocabulary.PRICE):  # it may be by the kilogram
        text = re.sub(r"\b(kg|lb)\b", "", text)
    roles = [r for r, own in vocabulary.ROLE_WORDS.items() if re.search(rf"\b({own})\b", text)]
    if roles:
        return _TWO_ROLES.get(" ".join(roles[:2]), roles[0])
    if called(name, vocabulary.TENDER):
        return "tender"
    if called(name, *vocabulary.COUNT_RANKS):
        return "count"
    if called(text, vocabulary.RATE) and not called(text, vocabulary.PRICE, vocabulary.SALES_WORD):
        return "other"
    if is_price(name):
        return "price"
    if money_rank(name) > QUALIFIED:
        return "part" if called(name, vocabulary.PART) else "unknown"
    plain = money_rank(name) < QUALIFIED - 2 or called(text, r"\w+umsatz")
    whose = re.sub(rf"\b({_PLAIN_WORD}|{vocabulary.ORDER})\b", "", qualifier(text)).strip()
    return "figure" if plain or not whose else "part"


def is_only_its_role(name: str) -> bool:
    """Whether the header says nothing but its role: true of Total tips, not of Target Field."""
    if role_of(name) == "price":
        return is_only_price_or_figure(name)
    pattern = vocabulary.ROLE_WORDS.get(role_of(name), ".*")
    return not qualifier(re.sub(rf"\b({pattern}|{_PLAIN_WORD})\b", "", unqualified(name)))


def is_only_price_or_figure(name: str) -> bool:
    """Whether the header can hardly be of anything else, as Price point name can."""
    return role_of(name) == "figure" or called(name, vocabulary.UNIT_PRICE, r"\w+")


def money_rank(name: str) -> int:
    """How surely the header means net sales; 0 is surest."""
    of_order = re.sub(rf"^({vocabulary.ORDER}) | ({vocabulary.ORDER})$", "", words(name))
    return min(rank(text, vocabulary.MONEY_RANKS) for text in (name, unqualified(of_order)))


def is_price(name: str) -> bool:
    return called(name, vocabulary.PRICE) and not called(name, vocabulary.LINE_TOTAL)


def qualifier(name: str) -> str:
    """Whose sales a column holds, in plain words: `lunch` for `Lunch Sales`."""
    return " ".join(re.sub(vocabulary.MEASURE_WORD, "", words(name)).split())


def store_candidates(columns: Collection[str]) -> list[str]:
    return named(columns, vocabulary.STORE_RANKS[0]) or [
        name for pattern in vocabulary.STORE_RANKS[1:] for name in named(columns, pattern)
    ]


def are_meals(names: Iterable[str]) -> bool:
    """Whether most of them name a meal or a part of the day."""
    found = [called(name, *vocabulary.MEALS) for name in names]
    return 2 * sum(found) > len(found)


def kind_of_columns(columns: list[str]) -> str:
    """What columns that stand side by side are: each a `time`, a `shift` or a `store`."""
    if all(re.fullmatch(vocabulary.HOUR, name.lower()) for name in columns):
        return "time"
    meals = [re.sub("^(day|opening|closing)$", "", qualifier(name)) for name in columns]
    return "shift" if are_meals(meals) else "store"


def unqualified(name: str) -> str:
    return " ".join(re.sub(vocabulary.QUALIFIER, "", words(name)).split())
