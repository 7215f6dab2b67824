"""Column names: as plain words, and as users refer to them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain, count
from typing import Any

from deepshift.settings import as_list, unknown

TOTAL = (
    r"(?:(?:grand|sub|day|daily|week|weekly|month|monthly|report)[ -]?)?"
    r"(?:totals?|totale|totaal|totalt|totaux|sum|summe|somme|suma|gesamt|gesamtsumme|合計|合计)"
    r"(?: (?:for|of|sales|general|général|all)\b.*| [^a-z]*)?:?"
)
DATE_WORD = r"date|datum|fecha|\b(data|dato|day|jour|dia|tag|ds|dt)\b|time|opened|created|日|날짜"
_ASIDE = (
    r"\b(in )?(usd|eur|euros?|gbp|chf|cad|aud|nzd|sek|nok|dkk|pln|jpy|inr|brl|mxn|zar|dollars)\b"
)


def plain(text: str) -> str:
    """Lower case, without accents."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", letters))


@lru_cache(4096)  # each name is tried against many patterns
def words(name: str) -> str:
    """A column's name as plain words: `netSales_(EUR)` is `net sales`."""
    name = re.sub(r"^[^\[]*\w\[(.{4,})\]$", r"\1", name)  # Power BI writes Table[Column]
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z]|ID\b)", " ", name.replace("MwSt", " mwst "))
    text = plain(spaced).replace("%", " percent ").replace("#", " number ")
    text = re.sub(r"\b(number|no) of\b", "", " ".join(re.findall(r"[^\W_]+", text)))
    return " ".join(re.sub(_ASIDE, "", text).split())


def named(names: Iterable[str], *patterns: str) -> list[str]:
    return [name for name in names if called(name, *patterns)]


def called(name: str, *patterns: str) -> bool:
    return any(re.fullmatch(pattern, words(name)) for pattern in patterns)


def rank(name: str, patterns: Sequence[str]) -> int:
    """The position of the first pattern that the name matches; their number if it matches none."""
    text = words(name)
    return next((n for n, p in enumerate(patterns) if re.fullmatch(p, text)), len(patterns))


def best_named(names: Iterable[str], patterns: Sequence[str]) -> list[str]:
    """The names that match the earliest pattern that any of them matches."""
    return next((found for pattern in patterns if (found := named(names, pattern))), [])


def match_column(wanted: Any, names: Sequence[str]) -> str | None:
    """The column that a user means, whatever the letter case, accents and spacing."""
    if str(wanted) in names:
        return str(wanted)
    return next((name for name in names if _bare(name) == _bare(str(wanted))), None)


@lru_cache(4096)
def _bare(name: str) -> str:
    return re.sub(r"[\s_]", "", plain(name))


def free_name(taken: Iterable[str], *choices: str) -> str:
    """A name for a column that we add: the first choice not `taken`, or else the last numbered."""
    taken = list(taken)
    numbered = (f"{choices[-1]} {number}" for number in count(2))
    return next(name for name in chain(choices, numbered) if not match_column(name, taken))


def find_column(wanted: Any, names: Sequence[str]) -> str:
    found = match_column(wanted, names)
    if found is None:
        raise unknown("column", str(wanted), names)
    return found


def present_columns(setting: Any, names: Sequence[str]) -> list[str]:
    """Those of the columns in a list setting that are there."""
    listed = [setting] if isinstance(setting, str) and match_column(setting, names) else setting
    return list(filter(None, (match_column(wanted, names) for wanted in as_list(listed))))


def find_columns(setting: Any, names: Sequence[str]) -> list[str]:
    """The columns in a list setting. A name that has a comma in it is not split."""
    if isinstance(setting, str) and (whole := match_column(setting, names)):
        return [whole]
    if setting in ("none", ["none"]):
        return []
    return [find_column(wanted, names) for wanted in as_list(setting)]
