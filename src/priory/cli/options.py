"""Arguments and options that commands share."""

import functools
import inspect
import os
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from typer import Argument, Option

from priory.cli.answering import AnswerOptions
from priory.errors import InputError
from priory.io.databases.address import scrubbed

# Paths are strings, since they may be globs or `-`.
File = Annotated[
    str,
    Argument(
        metavar="FILE", help="A table or texts: a file, a folder, a quoted glob, a database or -."
    ),
]
ModelFile = Annotated[str, Argument(metavar="MODEL", help="A model that `priory train` saved.")]
Label = Annotated[
    str | None,
    Option(
        "--label", "-l", metavar="COLUMN", help="The label column: a name, a position or 'last'."
    ),
]
Encoder = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="A pretrained encoder for texts: english, a name on the model hub, or a folder.",
    ),
]
Into = Annotated[
    str | None, Option(metavar="TABLE", help="The new table, where the output is a database.")
]
_Labels = Annotated[
    list[str] | None,
    Option(
        "--label",
        "-l",
        metavar="COLUMN",
        help="The label column: a name, a position or 'last'. Repeat it for 0/1 columns of tags.",
    ),
]
Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Train on this Dask cluster, whose workers can read the files."),
]


@dataclass(frozen=True)
class FileOptions:
    """How to read the file; the fields of `priory.io.files.Reading`."""

    format: Annotated[
        str | None,
        Option(
            metavar="NAME", help="csv, parquet, xlsx, jsonl, arff, svmlight, fasttext or lines."
        ),
    ] = None
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="Needed unless it is UTF-8, UTF-16 or cp1252.")
    ] = None
    separator: Annotated[
        str | None, Option(metavar="SIGN", help="What separates cells: a sign, tab or space.")
    ] = None
    header: Annotated[
        bool | None, Option("--header/--no-header", help="Whether the first row holds names.")
    ] = None
    decimal: Annotated[str | None, Option(metavar="MARK", help="The decimal mark: . or ,")] = None
    dates: Annotated[
        Literal["dmy", "mdy"] | None, Option(help="Whether 01/02/2024 has the day or month first.")
    ] = None
    missing: Annotated[
        list[str] | None,
        Option(metavar="TEXT", help="What marks a missing cell, in place of ?, NA and the like."),
    ] = None
    sheet: Annotated[
        str | None, Option(metavar="NAME", help="The sheet of a workbook: a name or a position.")
    ] = None
    table: Annotated[
        str | None, Option(metavar="NAME", help="The table or view of a database.")
    ] = None
    query: Annotated[
        str | None, Option(metavar="SQL", help="A SELECT that gives the rows of a database.")
    ] = None
    tags: Annotated[
        str | None,
        Option(metavar="SIGN", help="Labels are several tags, with this between: , or | or space."),
    ] = None


@dataclass(frozen=True)
class _WithTagColumns(FileOptions):
    tag_columns: tuple[Any, ...] = ()


@dataclass(frozen=True)
class TrainingOptions:
    """How to learn from a file."""

    model: Annotated[
        Literal["auto", "naive", "chain", "tree", "forest", "kdb", "averaged", "neural"],
        Option(help="The kind of model. The default weighs many kinds of evidence."),
    ] = "auto"
    ignore: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="A column to leave out. Repeat it, or list with commas."),
    ] = None
    type: Annotated[
        list[str] | None,
        Option(metavar="COLUMN=KIND", help="Override a guess, as with number, category or text."),
    ] = None
    classes: Annotated[
        str | None,
        Option(
            metavar="NAMES|FILE",
            help="The classes' names, with commas or in a file. Texts then need no label.",
        ),
    ] = None
    encoder: Encoder = None
    group: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Rows that share a value, such as a patient, go together."),
    ] = None
    time: Annotated[
        str | None, Option(metavar="COLUMN", help="When each row is from; the model is for later.")
    ] = None
    weight: Annotated[
        str | None, Option(metavar="COLUMN", help="How many rows each row counts as.")
    ] = None
    seed: Annotated[int, Option(min=0, metavar="N", help="The seed of random choices.")] = 0
    jobs: Annotated[
        int | None, Option(min=1, metavar="N", help="How many threads.  [default: every core]")
    ] = None


def _threads(n_jobs: int | None) -> AbstractContextManager[None]:
    from priory.parallel import jobs

    if n_jobs is not None and "polars" not in sys.modules:  # it sizes its pool once, on import
        os.environ["POLARS_MAX_THREADS"] = str(n_jobs)
    return jobs(n_jobs)


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take a dataclass of options as one keyword-only parameter.

    Several `--label` reach it among the options for reading.
    """
    parameters = inspect.signature(command).parameters.values()
    groups = {
        parameter.name: parameter.annotation
        for parameter in parameters
        if parameter.annotation in (AnswerOptions, FileOptions, TrainingOptions)
    }
    flat = [parameter for parameter in parameters if parameter.name not in groups]
    takes_tags = "training" in groups and any(each.annotation == Label for each in flat)
    if takes_tags:
        flat = [p.replace(annotation=_Labels) if p.annotation == Label else p for p in flat]
    for group in groups.values():
        fields = inspect.signature(group).parameters.values()
        flat += [field.replace(kind=inspect.Parameter.KEYWORD_ONLY) for field in fields]

    @functools.wraps(command)
    def gather(**values: Any) -> None:
        given = list(values.values())
        for name, group in groups.items():
            values[name] = group(**{field: values.pop(field) for field in group.__annotations__})
        if takes_tags:
            values["label"] = (labels := values["label"] or [None])[0]
            if len(labels) > 1:
                values["reading"] = _WithTagColumns(
                    **vars(values["reading"]), tag_columns=(*labels,)
                )
        with _threads(values["training"].jobs if "training" in values else None):
            try:
                command(**values)
            except (InputError, OSError) as error:
                if (safe := scrubbed(str(error), given)) != str(error):
                    raise InputError(safe) from None
                raise

    gather.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    gather.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return gather
