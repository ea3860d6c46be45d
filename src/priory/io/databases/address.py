"""Where a database is: a file or a URL. The password is kept apart from all that is shown."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from priory.errors import InputError

_URL = re.compile(r"([a-z][a-z0-9]+)(?:\+\w+)?://(.*)", re.IGNORECASE | re.DOTALL)
# People paste passwords as they are, so one may hold any sign, and ends at the last @.
_LOGIN = re.compile(r"([^:/]*):(?!\d+(?:/[^@?]*)?\?)(.*?)@(?=[^@?]*(?:\?|$))(.*)", re.DOTALL)
_SECRET = re.compile(r"(?<=[?&])(\w*(?:password|secret))=([^&]*)&?", re.IGNORECASE)
_MAGIC = {rb"SQLite format 3\0": "sqlite", rb".{8}DUCK": "duckdb"}
_EXTENSIONS = {".db": "sqlite", ".sqlite": "sqlite", ".sqlite3": "sqlite", ".duckdb": "duckdb"}


@dataclass(frozen=True)
class Address:
    kind: str  # sqlite, duckdb or postgresql
    place: str  # an absolute path, or a URL without its secrets
    name: str = field(compare=False)  # what messages call it
    secrets: dict[str, str] = field(default_factory=dict, repr=False, compare=False)

    @property
    def path(self) -> Path | None:
        return None if self.kind == "postgresql" else Path(self.place)


def without_password(name: str) -> str:
    """A file's name as it is, and a URL as it may be shown.

    >>> without_password("postgresql://ann:p@ss/word@host/shop?sslmode=require&sslpassword=x")
    'postgresql://ann@host/shop?sslmode=require'
    """
    url = _URL.fullmatch(name)
    return name if url is None else name[: url.start(2)] + _split(url[2])[0]


def scrubbed(message: str, arguments: Iterable[object]) -> str:
    """A message that may quote a URL from these arguments, in full or as a path."""
    for url in filter(None, (_URL.fullmatch(str(argument)) for argument in arguments)):
        message = message.replace(url[0], without_password(url[0]))
        if login := _LOGIN.fullmatch(url[2]):
            message = re.sub(":" + re.escape(login[2]).replace("/", "/*") + "@", "@", message)
        for _, secret in _SECRET.findall(url[2]):
            message = message.replace(f"={secret}", "=") if secret else message
    return message


def _split(rest: str) -> tuple[str, dict[str, str]]:
    secrets = {key.lower(): unquote(value) for key, value in _SECRET.findall(rest)}
    if login := _LOGIN.fullmatch(rest := _SECRET.sub("", rest).rstrip("?&")):
        rest, secrets["password"] = f"{login[1]}@{login[3]}", unquote(login[2])
    return rest, secrets


def url_address(name: str) -> Address | None:
    """None if `name` is no URL. Files are written as in SQLAlchemy: sqlite:///relative/path."""
    if (url := _URL.fullmatch(name)) is None:
        return None
    scheme, shown = url[1].lower(), without_password(name)
    if scheme in ("postgres", "postgresql"):
        rest, secrets = _split(url[2])
        return Address("postgresql", f"postgresql://{rest}", shown, secrets)
    if scheme not in ("sqlite", "duckdb"):
        raise InputError(f"{shown}: a URL must start with postgresql://, sqlite:/// or duckdb:///")
    path = _split(url[2])[0].removeprefix("/")
    return Address(scheme, str(Path(path).resolve()), path)


def file_address(path: Path, name: str) -> Address | None:
    """None unless the file is a database, or is absent and has the extension of one."""
    if path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            start = file.read(16)
        kind = next((k for look, k in _MAGIC.items() if re.match(look, start, re.DOTALL)), None)
    else:
        kind = _EXTENSIONS.get(path.suffix.lower())
    return Address(kind, str(path.resolve()), name) if kind else None


def address_of(name: str) -> Address | None:
    return url_address(name) or file_address(Path(name), name)
