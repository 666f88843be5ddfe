"""Time JupyterLab in Chromium: from a key to its answer in the page, on a CSV of any size."""

import argparse
import os
import random
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "system"))

from browser import Lab, started_lab
from selenium.webdriver import Keys

ROOT = Path(__file__).resolve().parents[2]

# The page's own clock runs from the key's event to the first frame that has the text.
STOPWATCH = """void (window.elapsed = new Promise(resolve => {
    const [selector, text] = arguments;
    const look = start => requestAnimationFrame(() =>
        cells[0].node.querySelector(selector)?.textContent.includes(text)
            ? resolve(performance.now() - start) : look(start));
    addEventListener("keydown", event => look(event.timeStamp), {once: true, capture: true});
}))"""
ROWS, STATUS = ".weir-Preview-rows", ".weir-Preview-status"


def write_data(path: Path, megabytes: int) -> None:
    rng = random.Random(1)
    rows = (f"{n},city{rng.randrange(400)},{rng.randrange(99999) / 100}\n" for n in range(50000))
    block = "".join(rows)
    with path.open("w") as file:
        file.write("id,city,price\n")
        for _ in range(max(1, megabytes * 10**6 // len(block))):
            file.write(block)


def time_key(lab: Lab, key: str, selector: str, text: str) -> float:
    if any(text in shown for shown in lab.texts(0, selector)):
        raise SystemExit(f"{text} was shown before its key")
    lab.evaluate(STOPWATCH, selector, text)
    lab.press(key)
    return float(lab.evaluate("window.elapsed"))


def time_last_key(lab: Lab, spell: str, text: str) -> float:
    lab.press(Keys.CONTROL, "a")
    lab.press(Keys.DELETE, spell[:-1])
    lab.until("cells[0].node.querySelector('.weir-Preview:not(.weir-mod-waiting)')")
    return time_key(lab, spell[-1], ROWS, text)


def measure(lab: Lab, runs: int) -> dict[str, list[float]]:
    lab.create("")
    lab.edit(0)
    spells = {
        "the first rows": ("open data.csv", "price"),
        "a partial aggregate": ("open data.csv | group city tally = sum(price)", "tally"),
    }
    times = {
        title: [time_last_key(lab, *spell) for _ in range(runs)] for title, spell in spells.items()
    }
    lab.run(0, "open data.csv")
    lab.evaluate("arguments[0].focus()", lab.find(0, ".weir-Scroller"))
    times["a table's next page"] = [
        time_key(lab, Keys.PAGE_DOWN, "tbody tr:last-child td", str(15 * page + 14))
        for page in range(1, 3 * runs)
    ]
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=500)
    parser.add_argument("--runs", type=int, default=11)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    options = parser.parse_args()
    os.environ["PATH"] = f"{options.build.resolve()}{os.pathsep}{os.environ['PATH']}"
    os.environ["WEIR_CACHE"] = "0"

    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch).resolve()
        os.chdir(root)
        write_data(root / "data.csv", options.megabytes)
        with started_lab(root, root / "home") as lab:
            times = measure(lab, options.runs)
    print(f"{options.megabytes:,} MB, {options.runs} runs\n")
    print("| from a key to | median | worst |\n|---|--:|--:|")
    for title, each in times.items():
        print(f"| {title} | {statistics.median(each):.1f} ms | {max(each):.1f} ms |")


if __name__ == "__main__":
    main()
