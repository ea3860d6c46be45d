"""Where `fill`, `predict` and `merge` write their rows: a file, standard output or a table.

Import this inside a command's function: it loads polars and numba.
"""

from collections.abc import Iterable

import polars as pl

from priory.cli import steps
from priory.errors import InputError
from priory.io.databases.address import address_of, without_password
from priory.io.files import DataFile, check_output, write
from priory.io.files.formats.database import Database, in_place, new_table
from priory.report import terminal


class Destination:
    """`path` is the input as it was typed. Unless told, a database gets the table NAME_`suffix`.

    `name` is None where the input is a file and no output was named.
    """

    def __init__(
        self, output: str | None, into: str | None, path: str, file: DataFile, suffix: str
    ) -> None:
        source = file.rows
        if isinstance(source, Database) and len(file.parts) == 1:
            if output is None:
                output, into = path, into or f"{source.sheet or source.stem}_{suffix}"
            elif output == source.sheet:
                output = path
        self.name, self._table = output, into
        self._address = address_of(output) if output else None
        if into is not None and self._address is None:
            raise InputError("--into names a table, so name its database with -o")
        self.is_table = self._address is not None
        self.is_source = bool(self._address and in_place(self._address, into, file))

    def check(self, file: DataFile, default: str = "-") -> str:
        """Settle on a name, and fail now if it cannot be written."""
        self.name = self.name or default
        check_output(self.name, file, self._table)
        return self.name

    def deliver(self, frames: Iterable[pl.DataFrame], file: DataFile) -> None:
        assert self.name
        if self._address:
            write(self.name, frames, file, self._table)
        else:
            steps.deliver(self.name, frames, file)

    def announce(self, file: DataFile) -> None:
        if self.name in (None, "-"):
            return
        place = without_password(str(self.name))
        if self._address and self.is_source:
            place = file.title
        elif self._address:
            place += f" (table {str(new_table(self._address, self._table, file))!r})"
        verb = "Updated " if self.is_source else "Wrote "
        terminal.out.say(verb, (terminal.visible(place), "bold"))
