"""Dates and times as people write them.

A cell's shape is the cell with a 9 for each digit. A column has few shapes, so the grammar runs
once for each of them, and NumPy then reads the digits of all cells where they stand.
"""

import datetime as dt
import math
import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from priory.data.typer.spellings import APART, joined
from priory.kernels.arrays import Floats

DAY = 86_400e6  # microseconds, which a float holds exactly for three centuries around 1970

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_ZONES = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9}
_ZONES |= {"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_NAME = (
    r"(?P<name>jan(?:uary?)?|feb(?:ruary?)?|mar(?:ch)?|apr(?:il)?|may|ju[nl][eyi]?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)\.?"
)
_YEAR, _ANY_YEAR, _MONTH = "(?P<year>9999)", "(?P<year>99|9999)", "(?P<month>99?)"
_DAY, _NTH = "(?P<day>99?)", "(?P<day>99?)(?:st|nd|rd|th)?"
_ZONE = (
    rf" ?(?P<zone>{'|'.join(_ZONES)})? ?(?:(?P<sign>[-+])(?P<hours>99?):?(?P<minutes>99)?)?"
    r"(?: \([a-z ]+\)| ?\[[a-z_/]+\]| [a-z]{3,4}(?<![ap]m))??"
)
_SECONDS = r"(?P<second>99)(?:[.,](?P<fraction>9{1,6})9*)?"
_CLOCK = rf"(?P<hour>99?)(?::(?P<minute>99)(?::{_SECONDS})?)? ?(?:(?P<half>[ap])\.?m\.?)?{_ZONE}"
_TIME = rf"(?:(?:t|,? +(?:at )?(?=99?(?::| ?[ap]))){_CLOCK})?"
_PACKED_TIME = rf"(?:t(?P<hour>99)(?P<minute>99)(?:{_SECONDS})?{_ZONE})?"


class _Form(NamedTuple):
    pattern: str
    either: bool = False  # whether the day and the month may be the other way round
    telling: bool = True  # whether it marks a column as dates, or is only read in one


_FORMS = [
    _Form(rf"{_YEAR}[-/.]{_MONTH}[-/.]{_DAY}{_TIME}"),
    _Form(rf"{_DAY}[-/.]{_MONTH}[-/.]{_YEAR}{_TIME}", either=True),
    _Form(rf"(?=99?/99?/|99[-.]99[-.]){_DAY}.{_MONTH}.(?P<year>99){_TIME}", either=True),
    _Form(rf"{_NTH}\.?[-/ ]?(?:of )?{_NAME},?[-/ ]?{_ANY_YEAR}{_TIME}"),
    _Form(rf"{_NAME}[-/ ]+{_NTH}[-/, ]+{_ANY_YEAR}{_TIME}"),
    _Form(rf"{_YEAR}[-/ ]{_NAME}[-/ ]{_DAY}{_TIME}"),
    _Form(rf"{_NAME} +{_DAY} {_CLOCK} {_YEAR}"),
    _Form(rf"{_NAME}(?:[-/']| '|,? (?=9999)){_ANY_YEAR}"),
    _Form(rf"{_YEAR}[- ]{_NAME}"),
    _Form(rf"{_YEAR}-(?P<month>99)"),
    _Form(rf"(?P<month>99)/{_YEAR}"),
    _Form(rf"{_YEAR}[- ]?(?P<quarter>q)(?P<month>9)"),
    _Form(rf"(?P<quarter>q)(?P<month>9)[-/ ]{_YEAR}"),
    _Form(rf"{_YEAR}-{_MONTH}-{_DAY}/9999-99-99"),  # a week, as pandas prints it
    _Form(rf"{_DAY}[-/., ]+{_MONTH}[-/., ]+{_ANY_YEAR}{_TIME}", either=True, telling=False),
    _Form(rf"{_YEAR}[-/., ]*{_MONTH}[-/., ]*{_DAY}{_PACKED_TIME}", telling=False),
]
_FIELDS = "year", "month", "day", "hour", "minute", "second", "fraction", "hours", "minutes"
_NINES = bytes.maketrans(b"012345678", b"9" * 9)
_LONGEST = 80
_FEW_CELLS = 40  # these are read one by one before NumPy has started


class _Layout(NamedTuple):
    """Where each of `_FIELDS` stands in cells of one shape, and what their letters say."""

    spans: tuple[tuple[int, int], ...]
    constants: tuple[int, ...]  # the last arguments of `_moment`
    form: _Form


@lru_cache(4096)
def _layout(shape: bytes) -> _Layout | None:
    for form in _FORMS if len(shape) <= _LONGEST and b"99" in shape else ():
        if found := re.fullmatch(rf"\s*{_WEEKDAY}{form.pattern}\s*", shape.decode()):
            break
    else:
        return None
    parts = {name: part for name, part in found.groupdict().items() if part}
    constants = (
        _MONTHS.index(parts["name"][:3]) + 1 if "name" in parts else 0,
        "quarter" in parts,
        "day" in parts,
        len(parts["year"]) == 2,
        " ap".index(parts.get("half", " ")),
        10 ** (6 - len(parts.get("fraction", ""))),
        -1 if parts.get("sign") == "-" else 1,
        _ZONES[parts.get("zone", "z")],
    )
    spans = tuple(found.span(name) if name in parts else (0, 0) for name in _FIELDS)
    return _Layout(spans, constants, form)


def _moment(fields: list[Any], *constants: Any) -> tuple[Any, Any]:
    """Microseconds since 1970, and whether there is such a time; for integers or for arrays."""
    year, month, day, hour, minute, second, fraction, hours, minutes = fields
    named_month, by_quarter, has_day, short_year, half, scale, sign, zone = constants
    year = year + short_year * (1900 + 100 * (year < 69))
    month, day = month + named_month + by_quarter * 2 * (month - 1), day + 1 - has_day
    days = _days(year, month) + day - 1
    exists = (month >= 1) & (month <= 12) & (day >= 1) & (days < _days(year, month + 1))
    exists &= (hour <= 24) & (minute < 60) & (second <= 60) & (year > 0)
    exists &= (has_day > 0) | (abs(year - 2000) < 200)  # 4711-03 is a code
    hour = hour + (half > 0) * (hour % 12 + 12 * (half == 2) - hour) - zone - sign * hours
    seconds = 60 * (60 * (24 * days + hour) + minute - sign * minutes) + second
    return seconds * 10**6 + fraction * scale, exists


def _days(year: Any, month: Any) -> Any:
    """From 1970 to the first of the month, by Hinnant's `days_from_civil`."""
    year, month = year + (month - 3) // 12, (month - 3) % 12
    return 365 * year + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5 - 719_468


def _ascii(text: str) -> bytes:
    return text.replace("\u202f", " ").replace("\u00a0", " ").encode("ascii", "replace").lower()


def looks_like_date(cell: str) -> bool:
    layout = _layout(_ascii(cell).translate(_NINES))
    return layout is not None and layout.form.telling


@dataclass(frozen=True)
class Dates:
    """Reads any spelling as microseconds since 1970, or NaN. Times with a zone become UTC."""

    order: str = ""  # settles 01/02/2024, which is not read without it

    def _ordered(self, shape: bytes) -> _Layout | None:
        layout = _layout(shape)
        if layout is None or not layout.form.either or self.order == "dmy":
            return layout
        year, month, day, *time = layout.spans
        return layout._replace(spans=(year, day, month, *time)) if self.order else None

    def value(self, cell: str) -> float:
        text = _ascii(cell)
        if (layout := self._ordered(text.translate(_NINES))) is None:
            return math.nan
        fields = [int(text[start:stop]) if stop else 0 for start, stop in layout.spans]
        moment, exists = _moment(fields, *layout.constants)
        return float(moment) if exists else math.nan

    def values(self, cells: list[str]) -> Floats:
        """
        >>> (Dates("mdy").values(["1/2/70", "3 Feb 1970", "x"]) / DAY).tolist()
        [1.0, 33.0, nan]
        """
        if len(cells) <= _FEW_CELLS:
            return np.array(list(map(self.value, cells)), np.float64)
        text = _ascii(joined(cells))
        shapes = text.translate(_NINES).split(APART.encode())
        numbers = dict(zip(dict.fromkeys(shapes), count()))
        which = np.fromiter(map(numbers.__getitem__, shapes), np.int64, len(shapes))
        layouts = list(map(self._ordered, numbers))
        known = np.array([layout is not None for layout in layouts])
        values, rows = np.full(len(cells), np.nan), np.flatnonzero(known[which])
        if not len(rows):
            return values
        digits = np.frombuffer(text, np.uint8)
        starts = np.append(0, np.flatnonzero(digits == ord(APART)) + 1)[rows]
        which = (np.cumsum(known) - 1)[which[rows]]
        spans = np.array([layout.spans for layout in layouts if layout])
        constants = np.array([layout.constants for layout in layouts if layout])
        fields = []
        for start, stop in spans.transpose(1, 2, 0):
            field, places, sizes = np.zeros_like(rows), starts + start[which], (stop - start)[which]
            for at in range(sizes.max()):
                digit = digits.take(places + at, mode="clip") - ord("0")
                field = np.where(at < sizes, 10 * field + digit, field)
            fields.append(field)
        moments, exists = _moment(fields, *constants.T[:, which])
        values[rows[exists]] = moments[exists]
        return values


def time_of_day(cell: str) -> float:
    """Microseconds since midnight, or NaN."""
    try:
        time = dt.time.fromisoformat(cell.strip())
    except ValueError:
        return Dates().value(f"1970-01-01 {cell.strip()}") % DAY if cell.strip() else math.nan
    return 1e6 * (3600 * time.hour + 60 * time.minute + time.second) + time.microsecond
