"""Whether a file has several tags a row, and in which form."""

from collections.abc import Sequence

import polars as pl

from priory.data.tags import TagForm
from priory.data.typer.spellings import MISSING
from priory.errors import InputError
from priory.io.files.column_names import ColumnNames
from priory.io.files.fill_marks import bare
from priory.io.files.multi_file import MultiFile
from priory.io.files.reading import Reading
from priory.io.files.tag_cells import ManyColumns, OneColumn, TagCells, are_lists


def tag_columns(reading: Reading, form: TagForm | None, classes: pl.Series | None) -> Sequence[str]:
    """The 0/1 columns that the user named, or else that the model was trained on."""
    if form is not None and form.is_named and form.kind != "lists" and classes is not None:
        return reading.tag_columns or classes.cast(pl.String).to_list()
    return reading.tag_columns


def in_columns(
    files: MultiFile, names: ColumnNames, reading: Reading, wanted: Sequence[str]
) -> TagCells:
    if reading.tags is not None:
        raise InputError("--tags splits the cells of one label column, so name only one")
    columns = list(map(names.find, wanted))
    if len(set(columns)) < len(columns):
        raise InputError("a label column is named twice")
    cells = ManyColumns(columns, TagForm("polars"), columns, _missing(reading))
    return cells.spelled_like(files.sample(columns)[0])


def in_one_column(
    files: MultiFile, label: str, cells: pl.Series, reading: Reading, form: TagForm | None
) -> TagCells | None:
    """`cells` are a sample. `form` is that of a model with tags, for which any cell holds tags."""
    sign = reading.tags or next(filter(None, (part.tag_sign for part in files.parts)), None)
    is_sure = sign is not None or form is not None
    if not is_sure and not are_lists(cells):
        return None
    sign = None if are_lists(cells) else sign or (form.sign if form else None)
    example = ""
    if not cells.dtype.is_nested():
        texts = bare(cells).drop_nulls()
        telling = texts.str.contains(sign, literal=True) if sign else texts.str.len_bytes() > 2
        example = str(texts.filter(telling).first() or "")
    return OneColumn([label], TagForm(sign=sign), _missing(reading), example)


def _missing(reading: Reading) -> frozenset[str]:
    """A tag may well be called None."""
    return frozenset(MISSING - {"None", "none"} if reading.missing is None else reading.missing)
