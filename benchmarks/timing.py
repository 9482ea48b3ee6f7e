"""How far a recorded response time is from the truth, beside jsPsych's image-button plugin.

    JSPSYCH_MODULES=path/to/node_modules python -m benchmarks.timing

The true onset is when Chromium reports having presented the matrix (Element Timing). The true
answer is the time stamped on the injected mouse event. Screens and mice add delays of their own,
which no software can see.
"""

import json
import os
import random
import shutil
import tempfile
import time
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
from playwright.sync_api import sync_playwright

from tests.installations import Embedded
from tests.servers import prolific_query

TRIALS = 48
SLOWDOWNS = (1, 6)
FIXATION_MS = 300

WATCH_PAINTS = """
const create = document.createElement.bind(document);
document.createElement = (...given) => {
  const made = create(...given);
  if (made.tagName === "IMG") made.setAttribute("elementtiming", "stimulus");
  return made;
};
window.painted = [];
new PerformanceObserver((list) => {
  for (const { intersectionRect, renderTime } of list.getEntries()) {
    if (intersectionRect.width > 300) painted.push(performance.timeOrigin + renderTime);
  }
}).observe({ type: "element" });
"""

JSPSYCH_PAGE = """<!doctype html><style>{css}</style><body><script>{scripts}</script><script>
const screens = {screens};
window.jsPsych = initJsPsych();
jsPsych.run([
  {{ type: jsPsychPreload, images: screens.flatMap((s) => [s.matrix, ...s.options]) }},
  ...screens.map((s) => ({{
    type: jsPsychImageButtonResponse, stimulus: s.matrix, stimulus_width: 360, choices: s.options,
    button_html: (src) => `<button class="option"><img width="125" src="${{src}}"></button>`,
    render_on_canvas: false, post_trial_gap: {gap},
  }})),
]);
</script>"""


def answer_trials(page, count, slowdown):
    """Clicks each trial after a random delay, and returns the true response times."""
    devtools = page.context.new_cdp_session(page)
    devtools.send("Emulation.setCPUThrottlingRate", {"rate": slowdown})
    truths = []
    for trial in range(count):
        onset = page.wait_for_function(f"() => painted[{trial}]", polling=50).json_value()
        box = page.locator(".option").first.bounding_box()
        time.sleep(random.uniform(0.15, 0.4))
        now = time.time()
        click = {"x": box["x"] + 60, "y": box["y"] + 60, "button": "left", "timestamp": now}
        for kind in ("mousePressed", "mouseReleased"):
            devtools.send("Input.dispatchMouseEvent", {"type": kind, "clickCount": 1, **click})
        truths.append(now * 1000 - onset)
    page.wait_for_timeout(500)
    return np.array(truths)


def new_page(browser):
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    page.add_init_script(WATCH_PAINTS)
    return page


def ninthcell_errors(browser, installation, link, slowdown):
    """Also returns the screens shown, for jsPsych to show too."""
    page, replies = new_page(browser), []
    page.on("response", lambda r: r.request.method == "POST" and replies.append(r))
    person = f"slowdown{slowdown}"
    page.goto(f"{link}?{urlencode(prolific_query(person))}")
    for label in ("I agree", "Continue"):
        page.get_by_role("button", name=label, exact=True).click()
    truths = answer_trials(page, TRIALS, slowdown)
    screens = [screen for reply in replies if "matrix" in (screen := reply.json())][:TRIALS]
    page.close()
    recorded = installation.query(
        "SELECT rt_ms FROM assessments_response r JOIN assessments_sitting s "
        f"ON s.id = r.sitting_id WHERE recruiter_id = '{person}' ORDER BY step"
    )
    return np.ravel(recorded) - truths, screens


def jspsych_errors(browser, origin, screens, slowdown):
    modules = Path(os.environ["JSPSYCH_MODULES"])
    packages = ("jspsych", "@jspsych/plugin-preload", "@jspsych/plugin-image-button-response")
    html = JSPSYCH_PAGE.format(
        css=(modules / "jspsych/css/jspsych.css").read_text(),
        scripts="\n;".join((modules / p / "dist/index.browser.js").read_text() for p in packages),
        screens=json.dumps(screens),
        gap=FIXATION_MS,
    )
    # It gets the same fine clock as Ninthcell's page.
    isolated = {
        "Cross-Origin-Opener-Policy": "same-origin",
        "Cross-Origin-Embedder-Policy": "require-corp",
    }
    page = new_page(browser)
    page.route(
        "**/jspsych",
        lambda route: route.fulfill(body=html, content_type="text/html", headers=isolated),
    )
    page.goto(f"{origin}/jspsych")
    truths = answer_trials(page, TRIALS, slowdown)
    recorded = page.evaluate("jsPsych.data.get().select('rt').values")
    page.close()
    return np.array(recorded) - truths


def main():
    with tempfile.TemporaryDirectory() as folder, Embedded(folder) as installation:
        installation.import_mars()
        block = {"practice": False, "fixation_ms": FIXATION_MS}
        origin = installation.webs[0].url
        link = origin + installation.open_study("timing", "whole-bank", folder, "mars-ib", **block)
        print("| CPU | Tool | Mean error, ms | SD, ms | Largest, ms |\n|---|---|--:|--:|--:|")
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            for slowdown in SLOWDOWNS:
                ours, screens = ninthcell_errors(browser, installation, link, slowdown)
                theirs = jspsych_errors(browser, origin, screens, slowdown)
                cpu = "idle" if slowdown == 1 else f"{slowdown}× slower"
                for tool, errors in (("Ninthcell", ours), ("jsPsych", theirs)):
                    figures = (errors.mean(), errors.std(ddof=1), abs(errors).max())
                    print(f"| {cpu} | {tool} |", " | ".join(f"{f:.1f}" for f in figures), "|")


if __name__ == "__main__":
    main()
