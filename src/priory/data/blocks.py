"""How rows are cut into blocks. The cuts depend on the data's shape alone, never on threads."""

from priory.parallel import spans

BLOCK_CELLS = 2**19  # small enough to stay in cache, large enough to hide Python's share


def blocks_of(
    n_rows: int, width: int, result_cells: int = 0, least: int = 256
) -> list[tuple[int, int]]:
    """Blocks of equal size. One that yields a large result gets enough rows to be worth it."""
    step = max(max(BLOCK_CELLS, 3 * result_cells) // max(width, 1), least)
    n_blocks = max(round(n_rows / step), 1)
    n_blocks += n_blocks % 2 * (n_blocks > 1)  # an odd block would leave a second core idle
    return spans(n_rows, max(-(-n_rows // n_blocks), 1))
