"""Texts without a table: fastText lines, plain lines, and a folder with a subfolder a class."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import polars as pl

from priory.errors import InputError
from priory.io.files.file_format import MAX_CELL_BYTES, InMemoryFormat, Origin, Original
from priory.io.files.messages import counted, quoted
from priory.io.files.text_file import TextFile, text_output

_PREFIX = "__label__"


class Lines(InMemoryFormat):
    """One text a line."""

    headed = False

    def load(self, expected: Sequence[str]) -> pl.DataFrame:
        lines = pl.Series(
            "text",
            TextFile(self.origin, self.reading.encoding, self.notes).lines(),
            dtype=pl.String,
        )
        kept = lines.filter(lines.str.strip_chars() != "")
        if blank := len(lines) - len(kept):
            self.notes["blank"] = f"Skipped {counted(blank, 'blank line')}."
        return kept.to_frame()

    @classmethod
    def write(cls, path: Path, frames: Iterable[pl.DataFrame], like: Original, name: str) -> None:
        write_lines(path, frames, like, name, prefix=_PREFIX, body="text")


class FastText(Lines):
    """Lines that start with `__label__` and a class, or several. Other lines are unlabeled."""

    label = "label"

    def load(self, expected: Sequence[str]) -> pl.DataFrame:
        lines = super().load(expected)["text"]
        parts = lines.str.extract_groups(rf"^(?P<label>(?:\s*{_PREFIX}\S*)+)?\s?(?P<text>.*)")
        cells = parts.struct.unnest().with_columns(
            pl.col("label").str.replace_all(rf"(^|\s+){_PREFIX}|^\s+{_PREFIX}", " ").str.slice(1),
            text=pl.when(pl.col("label").is_null()).then(lines).otherwise("text"),
        )
        if cells["label"].str.contains(" ").any():
            self.tag_sign = " "
        if (others := lines.filter(cells["text"].str.contains(rf"(^|\s){_PREFIX}"))).len():
            raise self.error(f"a line's labels must come at its start, unlike {quoted(others[0])}")
        return cells


class Folder(InMemoryFormat):
    """One file a text. A subfolder names the class; files beside the subfolders are unlabeled."""

    label = "label"
    headed = False
    no_features = ("file",)

    def load(self, expected: Sequence[str]) -> pl.DataFrame:
        root, records, skipped = self.origin.path, [], []
        if not root.is_dir():
            raise self.error("not a folder")
        # A pattern with a leading level also enters class folders that are symbolic links.
        for path in sorted({*root.glob("*"), *root.glob("*/**/*")}):
            inside = path.relative_to(root)
            if not path.is_file() or any(part.startswith(".") for part in inside.parts):
                continue
            name = inside.as_posix().encode(errors="replace").decode()
            if path.stat().st_size > MAX_CELL_BYTES:
                raise self.error(f"{name} is over the limit of {MAX_CELL_BYTES // 10**6} MB a text")
            try:
                text = TextFile(Origin(path, name), self.reading.encoding, self.notes)
                body = text.head if text.whole else "\n".join(text.lines())
            except InputError:
                skipped.append(name)
                continue
            records.append((name, body, name.partition("/")[0] if "/" in name else None))
        if skipped:
            self.notes["skipped"] = (
                f"Skipped {counted(len(skipped), 'file')} with no text in a known encoding, "
                f"such as {quoted(skipped[0])}; --encoding names one."
            )
        schema = dict.fromkeys(["file", "text", "label"], pl.String)
        return pl.DataFrame(records, schema=schema, orient="row")


def write_lines(
    path: Path, frames: Iterable[pl.DataFrame], like: Original, name: str, prefix: str, body: str
) -> None:
    """Each row's label or prediction, then its body. A line has no place for other columns."""
    in_place = Path(name).exists() and Path(name).samefile(like.rows.origin.path)
    with text_output(path, name) as text:
        for frame in frames:
            if in_place and {"prediction", "label"} <= {*frame.columns} and frame["label"].count():
                raise like.rows.loses("its labels")
            label = frame["prediction" if "prediction" in frame.columns else "label"]
            if like.tag_sign and label.dtype == pl.String:
                label = label.replace("[]", None).str.split(like.tag_sign)
            if not isinstance(label.dtype, pl.List):
                label = label.cast(pl.String).reshape((-1, 1)).arr.to_list()
            each = prefix + pl.element().str.strip_chars().str.replace_all(r"\s", "_") + " "
            start = label.list.eval(each).list.join("")
            text.writelines(f"{line}\n" for line in start.fill_null("") + frame[body])
