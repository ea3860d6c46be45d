"""The value of --classes: names between commas, or a small file."""

import csv
import json
import re
from pathlib import Path
from typing import Any

from priory.data.class_names import described
from priory.errors import InputError

_ENDINGS = ".txt", ".csv", ".tsv", ".json", ".yaml", ".yml"
_HEADINGS = {"class", "classes", "label", "labels", "name", "category", "topic"}


def listed(names: str) -> list[str]:
    r"""Names between commas, where `\,` is a comma within a name."""
    parts = names.replace("\\,", "\0").split(",")
    return [name.replace("\0", ",") for name in parts if name.strip()]


def named_classes(given: str) -> dict[Any, str]:
    """From each class to its keywords or description.

    >>> named_classes("billing, delivery")
    {'billing': '', 'delivery': ''}
    """
    is_file = given.lower().endswith(_ENDINGS)
    if "," in given and not is_file:
        return described([name.strip() for name in listed(given)])
    if not (path := Path(given)).is_file():
        if is_file:
            raise InputError(f"there is no file {given} with the names of classes")
        return described([given.strip()])
    from charset_normalizer import from_path

    text, ending = str(from_path(path).best() or "").lstrip("\ufeff"), path.suffix.lower()
    try:
        return described(json.loads(text) if ending == ".json" else _by_line(text, ending))
    except (ValueError, csv.Error) as error:
        raise InputError(f"{given} does not list classes: {error}") from None


def _by_line(text: str, ending: str) -> dict[str, list[str]]:
    lines = [line.strip() for line in text.splitlines() if line.strip() and line[0] != "#"]
    if ending in (".csv", ".tsv"):
        separator = re.search(r"[,;\t]|$", text)[0] or ","  # type: ignore[index]
        rows = list(csv.reader(lines, delimiter=separator))
        rows = rows[bool(rows) and rows[0][0].strip().lower() in _HEADINGS :]
    elif len(lines) == 1 and ":" not in lines[0]:
        rows = [[name] for name in listed(lines[0])]
    else:
        rows = [re.split(r":\s|:$|\t", line, maxsplit=1) for line in lines]
    found: dict[str, list[str]] = {}
    for name, *words in rows:
        if name.startswith("- ") and not words and any(":" in line for line in lines) and found:
            next(reversed(found.values())).append(name[2:])  # a keyword under the last class
        else:
            own = found.setdefault(name.removeprefix("- ").strip(), [])
            own += filter(None, map(str.strip, words))
    return found
