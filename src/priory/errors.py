"""The error that bad input raises."""


class InputError(ValueError):
    """Data, a file or an option that priory cannot use. The message names the cause."""
