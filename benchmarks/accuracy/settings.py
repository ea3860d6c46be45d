"""Try other values of one expert's setting: choose on half of the data sets, check on the rest.

python settings.py DATA tables/200 Boosting.few.depth 2 4
"""

import argparse
import ast
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import pandas as pd
from score import results, show

from priory.ensemble import registry


def changed(record, path, value):
    name, _, rest = path.partition(".")
    return replace(record, **{name: changed(getattr(record, name), rest, value) if rest else value})


def halves(data, track, experts):
    with patch.object(registry, "EXPERTS", experts):
        rows = results(data, track, ())
    each = rows[rows.model == "priory"].groupby("dataset")[["accuracy", "log_loss"]].mean()
    return pd.concat(
        [each[::2].mean().add_prefix("choose "), each[1::2].mean().add_prefix("check ")]
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("track")
    parser.add_argument("setting", help="an expert's class and one of its fields")
    parser.add_argument("values", nargs="+", type=ast.literal_eval)
    args = parser.parse_args()

    name, _, path = args.setting.partition(".")
    if name not in (names := [type(expert).__name__ for expert in registry.EXPERTS]):
        parser.error(f"the experts are {', '.join(names)}")
    trials = {"default": registry.EXPERTS} | {
        str(value): [
            changed(expert, path, value) if own == name else expert
            for own, expert in zip(names, registry.EXPERTS, strict=True)
        ]
        for value in args.values
    }
    found = {value: halves(args.data, args.track, experts) for value, experts in trials.items()}
    show(pd.DataFrame(found).T.sort_values("choose log_loss").rename_axis(path))


if __name__ == "__main__":
    main()
