"""How soon the labeling page is up, and how soon the next row appears while refits run behind.

    python benchmarks/labeling_page.py TEXTS.parquet [--rows 100000] [--labels 200] [--answers 60]

The file has the columns `text` and `label`. Its texts are drawn until there are enough rows, and
most labels are blanked. Times are taken in Chromium, from the key to the painted frame.
"""

import argparse
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from playwright.sync_api import sync_playwright

PAUSE = 300  # milliseconds between answers: faster than anyone reads, so a refit is always running

TIME_EACH_ANSWER = """() => {
  window.times = [];
  let pressed;
  addEventListener("keydown", (event) => { pressed = event.timeStamp; }, true);
  new MutationObserver(() => {
    const since = pressed;
    pressed = null;
    if (since) requestAnimationFrame(() => setTimeout(() => times.push(performance.now() - since)));
  }).observe(document.querySelector("#view-label .stage"), { childList: true });
}"""


def write_file(source, path, n_rows, n_labels):
    """Gives every row's true label. A number at its end makes each text distinct."""
    frame = pl.read_parquet(source).sample(n_rows, with_replacement=True, seed=0)
    row = pl.int_range(pl.len())
    text, label = pl.format("{} #{}", "text", row), pl.when(row < n_labels).then("label")
    frame.select(text=text, label=label).write_csv(path)
    return frame["label"].cast(pl.String)


def timed(name, started):
    print(f"{name:<34}{time.perf_counter() - started:6.2f} s", flush=True)


def measure(page, path, truth, n_answers):
    started = time.perf_counter()
    line = [sys.executable, "-m", "priory", "label", path, "--label", "label", "--no-browser"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as server:
        try:
            page.goto(
                next(found[0] for out in server.stdout if (found := re.search("http.*", out)))
            )
            page.wait_for_selector(".card")
            timed("From the command to the first row", started)
            page.wait_for_selector(".choice.chosen")
            timed("... to the first guess", started)

            page.evaluate(TIME_EACH_ANSWER)
            for _ in range(n_answers):
                row = int(page.get_attribute(".card", "data-row"))
                page.keyboard.type(truth[row] + "\n")
                page.wait_for_selector(f'.card:not([data-row="{row}"])')
                page.wait_for_timeout(PAUSE)
            median, high, most = np.percentile(page.evaluate("times"), [50, 95, 100])
            print(f"Next row: median {median:.0f} ms, 95% {high:.0f} ms, slowest {most:.0f} ms")

            page.wait_for_selector('#activity[data-is="Up to date"]')
            started = time.perf_counter()
            page.keyboard.press("1")
            page.wait_for_selector('#activity[data-is="Learning"]')
            page.wait_for_selector('#activity[data-is="Up to date"]')
            timed("From an answer to its model", started)

            started = time.perf_counter()
            page.keyboard.press("]")
            page.get_by_label("Search the rows").fill("the")
            page.wait_for_selector("td mark")
            timed("A first search of all rows", started)
            page.close()
        finally:
            server.send_signal(signal.SIGINT)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("texts")
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--labels", type=int, default=200)
    parser.add_argument("--answers", type=int, default=60)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        path = Path(folder, "texts.csv")
        truth = write_file(options.texts, path, options.rows, options.labels)
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(120_000)
        measure(page, path, truth, options.answers)


if __name__ == "__main__":
    main()
