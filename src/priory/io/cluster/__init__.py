"""Rows that stay on the workers of a Dask cluster. Importing this does not import Dask."""

from collections.abc import Iterator
from contextlib import contextmanager

from priory.errors import InputError


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Send Dask's work to the scheduler at this address, if there is one."""
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("a cluster needs Dask; install priory with its extra [dask]") from None
    try:
        client = Client(address)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address!r}: {error}") from None
    with client:
        yield
