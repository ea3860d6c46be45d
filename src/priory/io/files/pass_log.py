"""What a pass over one file of a glob records, for the readers of the other files."""

from __future__ import annotations

from dataclasses import dataclass

from priory.data.typer.spellings import MAX_SPELLINGS


@dataclass(frozen=True)
class PassLog:
    spellings: dict[str, list[str]]  # by column, in the order in which they came
    strays: dict[str, tuple[int, str]]  # by column: how many cells could not be read, and the first
    n_guessed: int
    notes: list[str]

    def __add__(self, later: PassLog) -> PassLog:
        spellings = {
            name: list(dict.fromkeys(cells + later.spellings[name]))[:MAX_SPELLINGS]
            for name, cells in self.spellings.items()
        }
        strays = later.strays | {
            name: (count + later.strays.get(name, (0, ""))[0], first)
            for name, (count, first) in self.strays.items()
        }
        notes = list(dict.fromkeys(self.notes + later.notes))
        return PassLog(spellings, strays, self.n_guessed + later.n_guessed, notes)
