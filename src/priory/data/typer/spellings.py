"""Categorical cells: marks for a missing value, booleans, and variant spellings of one level."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from operator import itemgetter
from unicodedata import normalize

_SHEET_ERRORS = {"#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#ERROR!"}
_SHEET_ERRORS |= {"#SPILL!", "#CALC!", "#FIELD!", "#BLOCKED!", "#CONNECT!", "#BUSY!", "#UNKNOWN!"}
MISSING = frozenset(
    {"", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "\\N"}
    | _SHEET_ERRORS
)
# Among numbers and dates these too mean nothing; among words they may be a real answer.
NO_NUMBER = MISSING | {"-", "--", ".", "na", "None", "none", "NaT", "NAN", "n.a."}
BOOLEANS = {
    **dict.fromkeys(["true", "yes", "t", "y"], True),
    **dict.fromkeys(["false", "no", "f", "n"], False),
}
TRUTHS = BOOLEANS | {"1": True, "0": False}  # in a column that is known to hold booleans
MAX_SPELLINGS = 20_000  # past this many values a column holds ids or text, and nothing is merged
APART = "\0"

_WORD = re.compile(r"[^\W\d_]{3}|^no\.?$", re.IGNORECASE)
_WHOLE = re.compile(r"\+?(-?(?:0|[1-9][0-9]*))(?:[.,]0)?")
_CODE = re.compile(r"[A-Z]{2,5}")
_CODE_LETTERS = 4
_ANSWERS = frozenset({"yes", "no", "true", "false"})
_ROUGH_ANSWERS = {word.encode(): b"1" if truth else b"0" for word, truth in TRUTHS.items()}


def joined(cells: list[str]) -> str:
    """The cells with `APART` between them, and nowhere else."""
    text = APART.join(cells)
    if text.count(APART) < len(cells):
        return text
    return APART.join(cell.replace(APART, "\ufffd") for cell in cells)


def each_of(cells: list[str], change: Callable[[str], str]) -> list[str]:
    """Changes the characters of all cells in one call, which is ten times as fast as one each."""
    return change(joined(cells)).split(APART) if cells else []


def value_key(value: str) -> str:
    """What two spellings of one value share. Short codes keep their case.

    >>> [value_key(value) for value in ["New  York", "M", "m", "hId", "1.0", "01"]]
    ['new york', 'M', 'm', 'hId', '1', '01']
    """
    value = " ".join(normalize("NFKC", value).split())
    if whole := _WHOLE.fullmatch(value):
        return whole[1]
    # No habit of typing mixes case so, but symbols, genotypes and phonetic codes do.
    is_code = len(value) <= _CODE_LETTERS and value not in _usual_cases(value)
    return value.casefold().removesuffix(".") if _WORD.search(value) and not is_code else value


def _usual_cases(value: str) -> tuple[str, ...]:
    return value.lower(), value.upper(), value.capitalize(), value.title()


def _rough_keys(values: list[str]) -> list[bytes]:
    """Quick keys that the spellings of a value share, as may a few other values."""
    text = joined(values)
    if not text.isascii():
        text = APART.join(
            each if each.isascii() else normalize("NFKC", each) for each in text.split(APART)
        )
    bare = (text.casefold() + APART).encode(errors="replace").translate(None, b"+ \t\n\r\v\f")
    bare = bare.replace(b".0\0", b"\0").replace(b",0\0", b"\0").translate(None, b".")
    keys = bare.split(b"\0")[: len(values)]
    return list(map(_ROUGH_ANSWERS.get, keys, keys))


def are_distinct_values(cells: list[str], missing: frozenset[str]) -> bool:
    """A quick way to be sure that none of these cells is missing, padded or another's variant."""
    are_bare = cells == list(map(str.strip, cells)) and missing.isdisjoint(cells)
    return are_bare and len(set(_rough_keys(cells))) == len(cells)


def answers_among(values: Iterable[str]) -> dict[str, bool]:
    """The words that mean yes or no in a column of these values. A letter may be a mere letter.

    >>> "y" in answers_among(["Y", "no", "maybe"]), "y" in answers_among(["X", "Y", "N"])
    (True, False)
    """
    words = set(map(str.lower, set(map(str.strip, values)) - MISSING))
    meant = set(_ANSWERS)
    for letters, spelled in (({"y", "n"}, {"yes", "no"}), ({"t", "f"}, {"true", "false"})):
        if words & spelled or words == letters:
            meant |= letters
    if words & _ANSWERS and words <= TRUTHS.keys():
        return dict(TRUTHS)
    return {word: TRUTHS[word] for word in meant}


def na_is_a_code(values: Collection[str], shortest: int = 2) -> bool:
    """Whether NA stands among its like, as Namibia does among countries."""
    others = [value for value in values if value not in MISSING and value.lower() not in BOOLEANS]
    codes = list(filter(_CODE.fullmatch, others))
    return 2 * len(codes) > len(others) and any(len(code) <= shortest for code in codes)


def label_marks(counts: Mapping[str, int], has_blanks: Callable[[], bool]) -> frozenset[str]:
    """The cells that mean no label, in a column that has each bare cell this often."""
    meant = {"NA", "N/A", "n/a"}
    # Whoever leaves some labels blank types these on purpose.
    if not meant.isdisjoint(counts) and has_blanks():
        return MISSING - meant
    is_one_of_many = len(counts) > 3 and 2 * counts.get("NA", 0) < sum(counts.values())
    return MISSING - {"NA"} if na_is_a_code(counts, 5 if is_one_of_many else 2) else MISSING


def commonest_first(counts: Iterable[tuple[str, int]]) -> dict[str, int]:
    return dict(sorted(sorted(counts), key=itemgetter(1), reverse=True))


class Spellings:
    """Gives each value the spelling that it has among the `known` ones, or that it had first."""

    def __init__(
        self, known: Iterable[str], missing: Collection[str], sample: Iterable[str] = ()
    ) -> None:
        """`sample` has other cells of the column, the commonest first."""
        known, sample = list(known), list(sample)
        self._fixed: dict[str, str | None] = dict.fromkeys(missing)
        self._fixed.update(zip(known, known, strict=True))
        self._values: dict[str, str | None] = {}
        self._answers = answers_among((known or sample)[:100])
        self._alike: dict[bytes, tuple[str, ...]] = {}
        for value, rough in zip(known, _rough_keys(known), strict=True):
            self._alike[rough] = (*self._alike.get(rough, ()), value)
        self.learn(sample)

    @property
    def merged(self) -> dict[str, str]:
        """The cells that were read as another. Spaces that every cell of a value has merge none."""
        spellings = Counter(self._values.values())
        return {
            cell: value
            for cell, value in self._values.items()
            if value and value != cell and (spellings[value] > 1 or value != cell.strip())
        }

    @property
    def cells(self) -> list[str]:
        """Every spelling so far, in the order in which they came."""
        return list(self._values)

    @property
    def changes_any(self) -> bool:
        return list(self._values) != list(self._values.values())

    def match(self, cells: list[str]) -> list[str | None]:
        """Each cell's value, or None if it is missing. Nothing is kept, so threads may share."""
        return list(map(self._value, cells, _rough_keys(cells)))

    def learn(self, cells: list[str]) -> list[str | None]:
        """As `match`, but a new value is known from then on."""
        values, alike, fixed = self._values, self._alike, self._fixed
        new = [cell for cell in cells if cell not in values]
        kept = new[: MAX_SPELLINGS - len(values)]
        for cell, rough in zip(kept, _rough_keys(kept), strict=True):
            if rough not in alike and cell not in fixed and cell == cell.strip():  # as most are
                values[cell], alike[rough] = cell, (cell,)
                continue
            values[cell] = value = self._value(cell, rough)
            if value is not None and value not in (others := alike.get(rough, ())):
                alike[rough] = (*others, value)
        rest = new[len(kept) :]
        if rest:
            values = values | dict(zip(rest, self.match(rest), strict=True))
        return [values[cell] for cell in cells]

    def _value(self, cell: str, rough: bytes) -> str | None:
        bare = cell if cell in self._fixed else cell.strip()
        if bare in self._fixed:
            return self._fixed[bare]
        if rough not in self._alike:
            return bare
        if bare in self._alike[rough]:
            return bare
        key = self._key(bare)
        return next((value for value in self._alike[rough] if self._key(value) == key), bare)

    def _key(self, value: str) -> str | bool:
        key = value_key(value)
        return self._answers.get(key.lower(), key)
