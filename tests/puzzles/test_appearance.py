from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import numpy as np
import pytest

from benchmarks.puzzles import CHROMIUM, browser_page, fewest_differing_pixels
from ninthcell.assessments.puzzles.shapes import PALETTES, SHAPE_SETS

# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
VISION = {
    "typical": np.eye(3),
    "protan": [[0.1523, 1.0526, -0.2049], [0.1145, 0.7863, 0.0992], [-0.0039, -0.0481, 1.0520]],
    "deutan": [[0.3673, 0.8606, -0.2280], [0.2801, 0.6725, 0.0474], [-0.0118, 0.0429, 0.9689]],
    "tritan": [[1.2555, -0.0767, -0.1788], [-0.0784, 0.9308, 0.1476], [0.0047, 0.6914, 0.3039]],
}
RGB_TO_XYZ = np.array(
    [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]]
)


def cielab(colour, vision):
    rgb = np.array(list(bytes.fromhex(colour[1:]))) / 255
    linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    xyz = RGB_TO_XYZ @ np.clip(VISION[vision] @ linear, 0, 1) / RGB_TO_XYZ.sum(axis=1)
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116)
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def delta_e(one, other, vision):
    return np.linalg.norm(cielab(one, vision) - cielab(other, vision))


@pytest.mark.parametrize("vision", VISION)
def test_colours_are_far_apart_with_any_colour_vision(vision):
    for palette in PALETTES:
        assert min(delta_e(a, b, vision) for a, b in combinations(palette, 2)) > 55
        assert min(delta_e(colour, "#ffffff", vision) for colour in palette) > 40


def test_that_measure_would_catch_red_against_green():
    assert delta_e("#d62728", "#2ca02c", "deutan") < 20 < delta_e("#d62728", "#2ca02c", "typical")


def pixels_apart(items):
    if CHROMIUM is None:
        pytest.skip("needs Chromium")

    def measure():
        with browser_page() as page:
            return fewest_differing_pixels(page, items)

    # A thread can run only one Playwright, and other tests may hold this thread's.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(measure).result()


def test_options_differ_plainly_in_a_browser(puzzles):
    *fewest, alike = pixels_apart(
        [p.options for p in puzzles[:120]] + [[puzzles[0].options[0]] * 2]
    )
    assert alike == 0
    assert min(fewest) >= 70


def test_every_shape_is_drawn_and_fits_the_circle_that_placement_assumes():
    def svg(content):
        return (
            '<svg xmlns="http://www.w3.org/2000/svg" viewBox="-125 -125 250 250" fill="none" '
            'width="120" height="120" stroke-linecap="round" stroke-linejoin="round">'
            f'<path d="M-125-125h250v250h-250z" fill="#fff"/>{content}</svg>'
        )

    shapes = [f"<path {shape}/>" for kinds in SHAPE_SETS for kind in kinds for shape in kind]
    cover = '<circle r="103" fill="#fff"/>'
    ink = pixels_apart([[svg(""), svg(s + top)] for s in shapes for top in ("", cover)])
    assert min(ink[::2]) > 1000
    assert max(ink[1::2]) == 0
