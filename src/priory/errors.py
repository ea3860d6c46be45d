"""The errors that bad input raises."""


class InputError(ValueError):
    """Data, a file or an option that priory cannot use. The message names the cause."""


class InputTypeError(InputError, TypeError):
    """A value of a type that priory cannot use."""


class LimitError(InputError):
    """More than priory takes on; see `priory.data.limits`."""


class CellError(InputError):
    """A bad cell, by its place in a block. `Table.naming_cells` turns it into the user's terms."""

    def __init__(self, row: int, column: int, reason: str) -> None:
        super().__init__(row, column, reason)
        self.row, self.column, self.reason = row, column, reason


class LeakWarning(UserWarning):
    """Scores are too good: a column gives the label away, or the rows were learned from."""


class ShiftWarning(UserWarning):
    """A column is not what it was in training, so predictions are less sure."""
