"""Counts and cells as notes and errors word them."""

import logging


def note(text: str) -> None:
    """Tell a Python caller what a command would print as a note."""
    logging.getLogger("priory").warning("%s", text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(value: object) -> str:
    """A cell as a message shows it: short, and with nothing that a terminal would act on."""
    text = str(value)
    return repr(text if len(text) <= 40 else text[:37] + "...")
