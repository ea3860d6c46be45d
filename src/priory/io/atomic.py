"""Files that appear whole or not at all."""

import errno
import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

_NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG  # a failed write does not name its file


@contextmanager
def replacing(
    path: str | os.PathLike[str], check: Callable[[Path], None] = lambda written: None
) -> Iterator[Path]:
    """Yield a temporary path to write to; it takes the place of `path` if the block succeeds.

    An earlier file keeps its permissions, and a symbolic link keeps pointing at it. `check` is
    given the finished file at the last moment, and may raise to leave `path` as it is.
    """
    given = Path(path)
    if given.exists() and not given.is_file() and not given.is_dir():
        yield given  # a pipe or a device cannot be swapped
        return
    target = given.resolve()
    # Beside the target, since a rename is atomic only within one file system.
    temporary = target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.part")
    try:
        # A private file's new contents are never readable by others, even while they are written.
        temporary.touch(mode=0o600 if target.exists() else 0o666, exist_ok=False)
        mode = temporary.stat().st_mode
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.chmod(mode)  # some writers make the file anew, with a mode of their own
        if target.exists():
            shutil.copymode(target, temporary)
        check(temporary)
        temporary.replace(target)
    except OSError as error:
        if error.errno and (error.filename == str(temporary) or error.errno in _NO_ROOM):
            raise OSError(error.errno, os.strerror(error.errno), str(given)) from None
        raise
    finally:
        temporary.unlink(missing_ok=True)
