"""Calendar dates in any spelling. The order of day and month is settled from the whole column."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime
from itertools import accumulate, pairwise

from deepshift.errors import Doubt
from deepshift.tables.names import plain

# English, French, German, Spanish, Italian, Portuguese, Dutch and the Nordic languages
_MONTHS = [
    re.compile(pattern)
    for pattern in (
        r"jan(v|uar[yi]?|vier|eiro|ner)?|ene(ro)?|gen(naio)?",
        r"feb(r|ruar[yi]?|rero|braio)?|fev(r|rier|ereiro)?",
        r"mar(ch|s|z|zo|co|ts)?|mrz|mrt|maart",
        r"apr(il|ile)?|avr(il)?|abr(il)?",
        r"ma[yij]o?|mag(gio)?|mei",
        r"jun(e|i|io|ho)?|juin|giu(gno)?",
        r"jul(y|i|io|ho)?|juil(let)?|lug(lio)?",
        r"aug(ust|usti|ustus)?|aout|ago(sto)?",
        r"sep(t|tember|tembre|tiembre)?|set(tembre|embro)?",
        r"o[ck]t(ober|obre|ubre)?|ott(obre)?|out(ubro)?",
        r"nov(ember|embre|iembre|embro)?",
        r"de[czs](ember|embre|embro)?|dic(iembre|embre)?",
    )
]
_FILLER = re.compile(  # weekdays, and short words such as "th", "at" or "EST"
    r"(?!sum|page|from)\w{1,4}|\w+(day|tag|dag|di)|thurs|mittwoch|dimanche|lunes|martes|miercoles"
    r"|jueves|viernes|saba[dt]o|domingo|domenica|segunda|terca|quarta|quinta|sexta|feira"
)
_ORDERS = ("dmy", "mdy", "ymd")
DATE_LIKE = r".*\d(?:[-/.]\d{1,2}|[- ][a-z]{3,9},?)[-/. ]\d.*|.*[a-z]{3} \d\d?, \d{4}.*"
_TWO_NUMBERS = re.compile(r"\d\D+\d.*\d|^(19|20)\d{6}$")
_YEAR = re.compile(r"(?<!\d)20\d\d(?!\d)")
_DAYS = (
    "monday tuesday wednesday thursday friday saturday sunday",
    "lundi mardi mercredi jeudi vendredi samedi dimanche",
    "montag dienstag mittwoch donnerstag freitag samstag sonntag",
    "lunes martes miercoles jueves viernes sabado domingo",
    "lunedi martedi mercoledi giovedi venerdi sabato domenica",
)
_WEEKDAYS = [day[:3] for day in _DAYS[0].split()]
_TIME = re.compile(r"^\d\d?:[\d:]+( ?[AaPp][Mm])?,? +|[ T,]*\d\d?:\d\d.*")
_FIGURE = re.compile(r"\W*(?!(19|20)\d{6}$)\d[\d,]*(\.\d+)?[^\w.]*|")


class AmbiguousDates(Doubt):
    """Day and month could stand in either order."""


def read_dates(
    texts: Sequence[str], date_format: str | None
) -> tuple[list[date | None], str | None]:
    """Each text's date, or None if it has none, and the format that was found."""
    readings = [_readings(text, date_format) for text in texts]
    open_ones = {
        text: r for text, r in zip(texts, readings, strict=True) if len(r) > 0 and "" not in r
    }
    order = _given_order(date_format) or _settle(open_ones)
    dates = [reading.get("", reading.get(order)) for reading in readings]
    example = next(iter(open_ones), None) or next(
        (t for t, d in zip(texts, dates, strict=True) if d), None
    )
    return dates, date_format or (_format_of(example, order) if example else None)


def could_be_date(text: str) -> bool:
    """Whether a cell is a whole date, in some order, with or without a time."""
    shaped = _TWO_NUMBERS.search(text) and not re.fullmatch(r"[-\d.,]+[eE][-+]?\d+", text)
    return bool(shaped and _readings(_TIME.sub("", text), None))


def day_columns(header: Sequence[str]) -> list[int]:
    """The positions of the days, if a header is mostly a run of them. They may lack a year."""
    filled = sum(map(bool, header))
    if filled < 3:
        return []
    numbers = [n for n, cell in enumerate(header) if re.fullmatch(r"\d\d?(\.0)?", cell)]
    if len(numbers) >= 28 and [float(header[n]) for n in numbers] == [*range(1, len(numbers) + 1)]:
        return numbers
    found = [n for n, cell in enumerate(header) if not _FIGURE.fullmatch(cell)]
    if 2 * len(found) > filled:
        found = [n for n in found if could_be_date(header[n]) or _lacks_year(header[n])]
    return (
        found
        if len({header[n] for n in found}) >= max(3, 0.6 * filled - 2) and 2 * len(found) > filled
        else []
    )


def completed(texts: Sequence[str], context: Sequence[str]) -> list[str] | None:
    """Successive days such as `Sat, Feb 1` or `1`, with the year and month in the `context`."""
    lines = [plain(line) for line in context if _YEAR.search(line)]
    named = [(line, {*map(_month, re.findall(r"[^\W\d_]+", line))} - {None}) for line in lines]
    dated = [line for line, months in named if months or re.search(DATE_LIKE, line)]
    years = {int(year) for line in dated or lines for year in _YEAR.findall(line)}
    if all(re.fullmatch(r"\d\d?(\.0)?", text) for text in texts):
        months = {month for _, found in named for month in found}
        if len(months) != 1 or len(years) != 1:
            return None
        return [f"{min(years)}-{next(iter(months)):02}-{float(text):02.0f}" for text in texts]
    if not years or not all(map(_lacks_year, texts)):
        return None
    days = read_dates([f"{text.rstrip('.')}/2024" for text in texts], None)[0]  # a leap year
    if None in days:
        return None
    known = list(filter(None, days))
    # A step of over half a year, whichever way the days run, is one across New Year.
    turns = list(accumulate((round((a - b).days / 366) for a, b in pairwise(known)), initial=0))
    for year in (*sorted(years), min(years) - 1):  # a report may be dated only by when it was made
        found = [f"{year + t - min(turns)}-{d:%m-%d}" for t, d in zip(turns, known, strict=True)]
        weekday = re.search("|".join(_WEEKDAYS), plain(texts[0]))
        first = _date(*found[0].split("-"))
        if not weekday or (first and _WEEKDAYS[first.weekday()] == weekday[0]):
            return found
    return None


def names_a_period(name: str) -> bool:
    """Whether a sheet's name has a month or a number in it."""
    return any(
        word.isdecimal() or _month(word) for word in re.findall(r"\d+|[^\W\d_]+", plain(name))
    )


def weekday_named(name: str) -> int | None:
    """Monday is 0. Any start of the word will do, from three letters on."""
    text = plain(name).rstrip(".")
    found = {n for days in _DAYS for n, day in enumerate(days.split()) if day.startswith(text)}
    return found.pop() if len(text) > 2 and len(found) == 1 else None


def _lacks_year(text: str) -> bool:
    shaped = re.fullmatch(r"\D*\d\d?(\D*|/\d\d?\D*|\.\d\d?\.\D*)", text)
    return bool(shaped and _readings(f"{text.rstrip('.')}/2024", None))


def _readings(text: str, date_format: str | None) -> dict[str, date]:
    """What `text` could mean, by the order of its parts. The key is "" if the order is evident."""
    if date_format:
        with suppress(ValueError, re.error):
            return {"": datetime.strptime(text, re.split(r"[ T]*%[HIT]", date_format)[0]).date()}
    parts = re.findall(r"\d+|[^\W\d_]+", plain(text))
    numbers = [part for part in parts if part.isdecimal()]
    words = [part for part in parts if not part.isdecimal()]
    months = [month for word in words if (month := _month(word))]
    if not all(_month(word) or _FILLER.fullmatch(word) for word in words):
        return {}  # a sentence with a date in it
    if len(numbers) == 1 and len(numbers[0]) == 8 and not words:
        numbers = [numbers[0][:4], numbers[0][4:6], numbers[0][6:]]
    if len(numbers) == 2 and months:  # the last such word, since "mar" is also a Tuesday
        day, year = numbers[::-1] if len(numbers[0]) == 4 else numbers
        options = {"": (year, str(months[-1]), day)}
    elif len(numbers) != 3:
        return {}
    elif len(numbers[0]) == 4:
        options = {"": (numbers[0], numbers[1], numbers[2])}
    else:
        a, b, c = numbers
        options = {"dmy": (c, b, a), "mdy": (c, a, b), "ymd": (a, b, c)}
    return {order: found for order, ymd in options.items() if (found := _date(*ymd))}


def _month(word: str) -> int | None:
    return next((number for number, month in enumerate(_MONTHS, 1) if month.fullmatch(word)), None)


def _date(year: str, month: str, day: str) -> date | None:
    if len(year) not in (2, 4) or len(month) > 2 or len(day) > 2:
        return None
    century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
    with suppress(ValueError):
        return date(century + int(year), int(month), int(day))
    return None


def _given_order(date_format: str | None) -> str | None:
    """The order that a format lays down for dates written with other separators too."""
    order = "".join(re.findall(r"%-?([dmyY])", date_format or ""))
    return order.lower() if order.lower() in _ORDERS and order != "Ymd" else None


def _settle(readings: dict[str, dict[str, date]]) -> str:
    """The order under which most texts are dates."""
    if not readings:
        return "ymd"
    dates = {order: [r[order] for r in readings.values() if order in r] for order in _ORDERS}
    most = max(map(len, dates.values()))
    span = {order: max(found) - min(found) for order, found in dates.items() if len(found) == most}
    if "ymd" in span and len(span) > 1:  # with two-digit years, the wrong end scatters the dates
        if 2 * span["ymd"] < min(days for order, days in span.items() if order != "ymd"):
            return "ymd"
        del span["ymd"]
    if len(span) == 2 and not all(re.search(r"\d\. ?\d+\.", text) for text in readings):
        for text, reading in readings.items():  # with dots, as in 3.4.2025, the day comes first
            one, other = reading.get("dmy"), reading.get("mdy")
            if one and other and one != other:
                formats = [_format_of(text, order) for order in ("dmy", "mdy")]
                raise AmbiguousDates(
                    f"{text} could be {one.day} {one:%B} or {other.day} {other:%B}, and no other "
                    f"row settles it.\nAdd --data.date_format '{formats[0]}' or '{formats[1]}'.",
                    *({"date_format": spelling} for spelling in formats),
                    must_ask=True,
                )
    return next(iter(span))


def _format_of(text: str, order: str) -> str:
    found = re.search(r"(\d+)([-/. ])\d+[-/. ](\d+)", text)
    if not found:
        return (
            "%Y%m%d" if text.isdecimal() else "%d %b %Y" if re.search("[a-z]", text) else "%Y-%m-%d"
        )
    year = "%Y" if 4 in (len(found[1]), len(found[3])) else "%y"
    return found[2].join(year if part == "y" else f"%{part}" for part in order)
