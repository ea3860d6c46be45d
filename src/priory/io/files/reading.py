"""Read options, which override what is detected from a file."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass

from priory.errors import InputError

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class Reading:
    """How to read a file. Whatever is None is found from the file itself."""

    format: str | None = None
    encoding: str | None = None
    separator: str | None = None
    header: bool | None = None
    decimal: str | None = None
    dates: str | None = None
    missing: Sequence[str] | None = None
    sheet: str | None = None
    table: str | None = None
    query: str | None = None
    tags: str | None = None  # the sign between the tags in a label's cell
    tag_columns: Sequence[str] = ()  # in place of a label column, one of 0 and 1 for each tag

    def check_applies(self, is_database: bool, name: str) -> None:
        if not is_database and (self.table is not None or self.query is not None):
            raise InputError(f"--table and --query are for databases, and {name} is none")

    def __post_init__(self) -> None:
        if self.separator is not None:
            separator = _SEPARATOR_NAMES.get(self.separator, self.separator)
            if len(separator.encode()) != 1 or separator in '"\r\n' or separator.isalnum():
                raise InputError(f"the separator must be one sign, tab or space, not {separator!r}")
            object.__setattr__(self, "separator", separator)
        if self.tags is not None:
            sign = _SEPARATOR_NAMES.get(self.tags, self.tags)
            if not sign or any(map(str.isalnum, sign)):
                raise InputError(f"--tags takes a sign such as , or |, or space, not {sign!r}")
            object.__setattr__(self, "tags", sign.strip() or sign[0])
        if self.table is not None and self.query is not None:
            raise InputError("pass either --table or --query")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"the decimal mark must be '.' or ',', not {self.decimal!r}")
        if self.dates not in (None, "dmy", "mdy"):
            raise InputError(f"the order of dates must be dmy or mdy, not {self.dates!r}")
        if isinstance(self.missing, str):
            object.__setattr__(self, "missing", (self.missing,))
        if self.encoding is not None:
            try:
                "".encode(self.encoding)
            except (LookupError, ValueError):
                raise InputError(f"{self.encoding!r} is not a known text encoding") from None
            object.__setattr__(self, "encoding", codecs.lookup(self.encoding).name)
