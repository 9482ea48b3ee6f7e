"""The generator's speed, soundness and leaks, and contact sheets to look at.

python benchmarks/puzzles.py [--items 10000] [--seed 1] [--sheet sheet.png]
"""

import argparse
import re
import shutil
import time
from base64 import b64encode
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from statistics import mean

from playwright.sync_api import Page, sync_playwright

from ninthcell.assessments.puzzles import generator, leaks, solver
from ninthcell.assessments.puzzles.drawing import CELL
from ninthcell.assessments.puzzles.generator import Puzzle
from ninthcell.assessments.puzzles.sight import see

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OPTION_PIXELS = 125

# A pixel differs if any channel does by a quarter of its range.
_FEWEST_DIFFERING_PIXELS = """async ([sheet, counts, side]) => {
    const image = Object.assign(new Image(), {src: sheet});
    await image.decode();
    const canvas = new OffscreenCanvas(image.width, image.height);
    const pen = canvas.getContext("2d", {willReadFrequently: true});
    pen.drawImage(image, 0, 0);
    const differing = (a, b) => {
        let count = 0;
        for (let i = 0; i < a.length; i += 4) {
            const red = Math.abs(a[i] - b[i]), green = Math.abs(a[i + 1] - b[i + 1]);
            if (Math.max(red, green, Math.abs(a[i + 2] - b[i + 2])) >= 64) count++;
        }
        return count;
    };
    return counts.map((length, row) => {
        const all = Array.from(
            {length}, (_, n) => pen.getImageData(n * side, row * side, side, side));
        return Math.min(
            ...all.flatMap((a, n) => all.slice(n + 1).map((b) => differing(a.data, b.data))));
    });
}"""


def generate(seed: int, count: int) -> list[Puzzle]:
    return list(islice(chain.from_iterable(generator.clones_by_template(seed)), count))


def chance_by_elimination(puzzle: Puzzle) -> float:
    shown = see(puzzle.matrix)
    unseen = [n for n, option in enumerate(puzzle.options) if see(option)[0] not in shown]
    return (puzzle.key in unseen) / len(unseen) if unseen else 1 / len(puzzle.options)


@contextmanager
def browser_page() -> Iterator[Page]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        yield browser.new_page(viewport={"width": 1950, "height": 400})


def data_uri(drawing: str) -> str:
    return f"data:image/svg+xml;base64,{b64encode(drawing.encode()).decode()}"


def fewest_differing_pixels(page: Page, items: Sequence[Sequence[str]]) -> list[int]:
    """For each set of options, the pixels that tell its two most alike apart as shown."""
    fewest: list[int] = []
    for start in range(0, len(items), 50):
        batch = items[start : start + 50]
        arguments = [data_uri(_side_by_side(batch)), list(map(len, batch)), OPTION_PIXELS]
        fewest += page.evaluate(_FEWEST_DIFFERING_PIXELS, arguments)
    return fewest


def _side_by_side(items: Sequence[Sequence[str]]) -> str:
    """One drawing with a row for each item, as a browser is slow to open thousands."""
    side = OPTION_PIXELS
    tiles = (
        f'<g transform="translate({n * side} {row * side})scale({side / CELL})">'
        + re.sub(r'(id="|href="#)', rf"\1tile-{row}-{n}-", option)
        + "</g>"
        for row, options in enumerate(items)
        for n, option in enumerate(options)
    )
    size = f'width="{4 * side}" height="{len(items) * side}"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{"".join(tiles)}</svg>'


def contact_sheet(page: Page, puzzles: Sequence[Puzzle], path: str) -> None:
    def entry(number: int, puzzle: Puzzle) -> str:
        options = "".join(f'<img src="{data_uri(option)}">' for option in puzzle.options)
        return f'<div><img src="{data_uri(puzzle.matrix)}"><p>{number}<br>{options}</div>'

    page.set_content(
        "<style>div {display: inline-flex; width: 640px; margin-bottom: 8px}"
        f"p img {{width: {OPTION_PIXELS}px; border: 1px solid #aaa; margin: 2px}}</style>"
        + "".join(entry(number, puzzle) for number, puzzle in enumerate(puzzles, 1))
    )
    page.screenshot(path=path, full_page=True)
    print("Keys of the contact sheet:", *(puzzle.key + 1 for puzzle in puzzles))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--sheet", help="write the practice items and 12 others to this PNG")
    given = parser.parse_args()

    for count in sorted({min(1_000, given.items), given.items}):
        start = time.process_time()
        puzzles = generate(given.seed, count)
        print(f"Generated {count:,} items in {time.process_time() - start:.2f} s of CPU")
    size = mean(len(puzzle.matrix) + sum(map(len, puzzle.options)) for puzzle in puzzles)
    print(f"SVG for one item: {size / 1000:.1f} kB")
    solved = sum(solver.right_options(p.matrix, p.options) == [p.key] for p in puzzles)
    print(f"The solver found the key and no other option in {solved:,} of {len(puzzles):,}")

    paired, minimal = (
        leaks.hit_rates((p.options, p.key) for p in puzzles if p.distractor == strategy)
        for strategy in ("pd", "md")
    )
    print(f"{'Picked from the options alone':<30}{'pd':>7}{'md':>8}")
    for shortcut in paired:
        print(f"{shortcut:<30}{paired[shortcut]:>7.1%}{minimal[shortcut]:>8.1%}")

    for label, least, most in (("all", 1, 6), ("2", 2, 2), ("3 or more", 3, 6)):
        chosen = (
            p for p in puzzles if p.distractor == "pd" and least <= len(p.template.rules) <= most
        )
        rate = mean(map(chance_by_elimination, chosen))
        print(f"An option that the matrix does not show, pd items of {label} rules: {rate:.1%}")

    with browser_page() as page:
        if given.sheet:
            contact_sheet(page, generator.practice(given.seed) + puzzles[:84:7], given.sheet)
        fewest = fewest_differing_pixels(page, [puzzle.options for puzzle in puzzles])
    print(f"The two most alike options of any item differ in {min(fewest)} pixels")


if __name__ == "__main__":
    main()
