// Whether this device and window can show the puzzles as they were calibrated.

import { ask, config, element, texts } from "./page.js";

function isPhone() {
  const smallTouchScreen =
    matchMedia("(pointer: coarse)").matches && Math.min(screen.width, screen.height) < 600;
  return smallTouchScreen || /iPhone|iPod|Android.+Mobile/.test(navigator.userAgent);
}

export async function deviceFits() {
  if (isPhone() && !config.allowPhones) return false;
  const decoded = config.probes.map((src) => element("img", { src }).decode());
  return (await Promise.allSettled(decoded)).every(({ status }) => status === "fulfilled");
}

export function windowFits() {
  return innerWidth >= config.minWidth && innerHeight >= config.minHeight;
}

// Resolves with true once the window is large enough, or with false if the person gives up.
export async function enlargeWindow() {
  const listening = new AbortController();
  const enlarged = new Promise((resolve) =>
    addEventListener("resize", () => windowFits() && resolve(), { signal: listening.signal }),
  );
  await Promise.race([enlarged, ask(texts.enlarge, texts.cannot_enlarge)]);
  listening.abort();
  return windowFits();
}
