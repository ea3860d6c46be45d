"""Counts and cells as notes and errors word them."""

from collections.abc import Sequence

from priory.data.messages import counted, quoted

__all__ = ["counted", "listed", "quoted"]


def listed(names: Sequence[str]) -> str:
    return ", ".join(names[:6]) + (", ..." if len(names) > 6 else "")
