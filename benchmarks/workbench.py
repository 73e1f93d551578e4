"""How soon the workbench's page follows a change of k, and whether a million rows stall it."""

import re
import shutil
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from harness import RETICENT, arguments, print_table
from playwright.sync_api import sync_playwright
from pyarrow import csv

ROWS = 1_000_000

#: From the slider's event to the frames that show new figures, and the verified release.
MOVE_K = """(k) => new Promise((resolve) => {
  const bench = document.querySelector(".bench"), slider = document.querySelector("[type=range]");
  const started = performance.now();
  let figures;
  slider.value = k;
  slider.dispatchEvent(new Event("input"));
  const look = () => {
    const seconds = (performance.now() - started) / 1000;
    if (bench.dataset.state !== "stale") figures ??= seconds;
    if (bench.dataset.state === "verified") resolve([figures, seconds]);
    else requestAnimationFrame(look);
  };
  look();
})"""
#: The longest that the page's own thread, and the server, keep a user waiting.
WATCH = """() => {
  window.worst = { page: 0, server: 0 };
  let last = performance.now();
  setInterval(() => {
    worst.page = Math.max(worst.page, performance.now() - last - 20);
    last = performance.now();
  }, 20);
  setInterval(async () => {
    const asked = performance.now();
    await fetch("/static/icon.svg");
    worst.server = Math.max(worst.server, performance.now() - asked);
  }, 250);
}"""


@contextmanager
def workbench():
    command = [*RETICENT, "ui", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            with sync_playwright() as playwright:
                page = playwright.chromium.launch(
                    executable_path=shutil.which("chromium")
                ).new_page()
                page.set_default_timeout(600_000)
                page.goto(re.search(r"http\S+", server.stdout.readline())[0])
                page.wait_for_selector(".drop")
                page.evaluate(WATCH)
                yield page
        finally:
            server.terminate()


def measure(name, path, ks):
    """The changes of k start at once, while the chart is still being worked out."""
    with workbench() as page:
        started, opening = time.perf_counter(), []
        page.set_input_files("input[type=file]", path)
        for shown in (".bench", ".bench[data-state=verified]"):
            page.wait_for_selector(shown)
            opening.append(f"{time.perf_counter() - started:.1f}")
        moves = zip(*(page.evaluate(MOVE_K, k) for k in ks), strict=True)
        moved = [f"{statistics.median(times):.2f} ({max(times):.2f})" for times in moves]
        stalls = [f"{ms:.0f}" for ms in page.evaluate("[worst.page, worst.server]")]
    return [name, *opening, *moved, *stalls]


def adult(folder):
    for name, file in {"Adult, 30,162 x 9": "adult", "Adult, 48,842 x 15": "adult-full"}.items():
        yield measure(name, folder / f"{file}.csv.gz", [10, 2, 7, 25, 3, 50, 5])


def million(folder):
    """Adult's rows drawn again, with each age moved so that they do not merely repeat."""
    source, draws = folder / "adult.csv.gz", np.random.default_rng(0)
    with pa.input_stream(source) as stream:
        separator = ";" if b";" in stream.read(100) else ","
    table = csv.read_csv(source, parse_options=csv.ParseOptions(delimiter=separator))
    table = table.take(draws.integers(len(table), size=ROWS))
    ages = pc.add(table["age"], pa.array(draws.integers(10, size=ROWS)))
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "million.csv"
        csv.write_csv(table.set_column(table.column_names.index("age"), "age", ages), path)
        yield measure("A million rows x 9", path, [10, 3])


if __name__ == "__main__":
    parts = {"adult": adult, "million": million}
    given = arguments(__doc__, parts)
    header = ["Table", "Roles s", "First release s", "New k: figures s", "New k: verified s"]
    print_table(
        [*header, "Page stall ms", "Server wait ms"],
        [row for part in given.only for row in parts[part](given.data / "tables" / "adult")],
    )
