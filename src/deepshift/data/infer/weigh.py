"""Trying each way to read a file, and asking the user unless they all give the same sales."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import numpy as np
import pandas as pd

from deepshift.data.apply.lines import Lines
from deepshift.data.infer.question import Answers, in_words, question
from deepshift.errors import Doubt, UserError

AGREE = 0.005  # the share of a store's day by which two readings may differ and still be one
MOST_TRIES = 128  # past these, the doubts are put to the user one at a time
T = TypeVar("T")


@dataclass
class _Search(Generic[T]):
    attempt: Callable[[Answers], tuple[Lines, T]]
    doubts: list[Doubt] = field(default_factory=list)
    failures: list[UserError] = field(default_factory=list)
    tried: list[Answers] = field(default_factory=list)

    def readings(self, answers: Answers) -> Iterator[tuple[Answers, Lines, T]]:
        """Each way to go on from these answers that leaves no doubt, the likeliest first."""
        self.tried.append(answers)
        try:
            yield answers, *self.attempt(answers)
        except Doubt as doubt:
            self.doubts.append(doubt.with_traceback(None))
            for option in doubt.options:
                if answers | option not in self.tried and len(self.tried) <= MOST_TRIES:
                    yield from self.readings(answers | option)
        except UserError as error:
            if not answers:
                raise
            self.failures.append(error.with_traceback(None))


def weighed(attempt: Callable[[Answers], tuple[Lines, T]], noun: str = "store") -> T:
    """The result of the only reading, or of the first of some that agree. Else a question.

    `attempt` reads the file with some more settings, or raises a `Doubt` that offers them.
    `noun` is the word for a series.
    """
    search, first, seen, choices = _Search(attempt), list[T](), list[pd.Series](), []
    for answers, lines, result in search.readings({}):
        if not search.doubts:
            return result
        first, sales = first or [result], _by_store_and_day(lines)
        if not any(_agree(sales, other) for other in seen):
            seen.append(sales)
            choices.append((answers, in_words(answers, lines, noun)))
    doubts, failures = search.doubts, search.failures
    if len(search.tried) > MOST_TRIES:
        words = "this, and then a further question"
        raise question(doubts[:1], [], [(option, words) for option in doubts[0].options])
    if not choices:
        raise UserError(str((failures + doubts)[0]))
    if choices[1:] or failures or any(doubt.must_ask for doubt in doubts):
        raise question(doubts, failures, choices)
    return first[0]


def _by_store_and_day(lines: Lines) -> pd.Series:
    """Stores are numbered by size, since two readings may name them differently."""
    amount, store, day = (own[lines.used] for own in (lines.amount, lines.store, lines.day))
    place = np.argsort(np.argsort(-np.bincount(store, amount), kind="stable"))
    return pd.Series(amount).groupby([place[store], day]).sum()


def _agree(one: pd.Series, other: pd.Series) -> bool:
    one, other = one.align(other, fill_value=0)
    return bool(np.allclose(one, other, rtol=AGREE))
