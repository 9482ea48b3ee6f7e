// One trial: fixation, onset, and the answer or the deadline. All times are on the page's
// monotonic clock, which a change to the system's clock does not move.

import { element, fill, stage, texts, wait } from "./page.js";

const FRAME_MS = 1000 / 60;
let fixationSince = null;

export function showFixation() {
  stage.replaceChildren(element("div", { className: "fixation", textContent: "+", ariaHidden: "true" }));
  fixationSince = performance.now();
}

export async function showFeedback({ text, ms }) {
  const status = stage.querySelector(".status");
  if (!status) return;
  status.textContent = texts[text];
  status.className = `status feedback ${text}`;
  await wait(ms);
}

// Resolves with the fields of the `answer` message. `onOnset` runs in the frame that paints.
export async function runTrial(trial, onOnset) {
  const receivedAt = performance.now();
  if (!stage.querySelector(".fixation")) showFixation();
  const view = buildTrial(trial);
  if (!(await decodeAll(view.images))) return { outcome: "technical_fault" };
  stage.append(view.root);
  await wait(fixationSince + trial.fixation_ms - 2 * FRAME_MS - performance.now());
  // Frames stop in a hidden tab, so a trial never starts unseen.
  let frame = await nextFrame();
  while (frame < fixationSince + trial.fixation_ms - FRAME_MS / 2) frame = await nextFrame();
  stage.firstChild.remove();
  view.root.classList.remove("waiting");
  onOnset();
  const report = await collect(trial, view, frame, receivedAt);
  for (const option of view.options) option.disabled = true;
  view.options[report.position]?.classList.add("chosen");
  if (!trial.gives_feedback) showFixation();
  return report;
}

function nextFrame() {
  return new Promise(requestAnimationFrame);
}

function buildTrial(trial) {
  const picture = (src, alt) => element("img", { src, alt, decoding: "sync" });
  const matrix = picture(trial.matrix, texts.puzzle);
  matrix.className = "matrix";
  const options = trial.options.map((src, position) => {
    const number = position + 1;
    const key = element("span", { textContent: number, ariaHidden: "true" });
    return element("button", { className: "option" }, picture(src, fill(texts.option, { number })), key);
  });
  const heading = trial.practice && fill(texts.practice, { number: trial.practice, count: trial.of });
  const status = element("p", { className: "status", dir: "auto", textContent: heading || "" });
  const row = element("div", { className: options.length > 4 ? "options many" : "options" }, ...options);
  const root = element("div", { className: "trial waiting" }, status, matrix, row);
  return { root, status, options, images: [...root.querySelectorAll("img")] };
}

// Decoding can also fail for want of memory, so it gets a second try.
async function decodeAll(images) {
  const decode = () => Promise.all(images.map((image) => image.decode()));
  return decode()
    .catch(() => wait(300).then(decode))
    .then(() => true, () => false);
}

function collect(trial, view, paintFrame, receivedAt) {
  // A frame's own time is when work on it began. A message posted now arrives once it is painted.
  let onset = performance.now();
  const painted = new MessageChannel();
  painted.port1.onmessage = () => {
    onset = performance.now();
    painted.port1.close();
  };
  painted.port2.postMessage(null);
  const resumed = "resumed_at_ms" in trial;
  // The clock of a resumed trial ran on while this page was preparing it.
  const clockStart = () => (resumed ? receivedAt : onset);
  const remaining = (now) => (trial.limit_ms ?? Infinity) - (now - clockStart());
  const listening = new AbortController();
  const { signal } = listening;
  const attention = watchAttention(signal);
  let timer;

  return new Promise((resolve) => {
    function finish(fields) {
      clearTimeout(timer);
      listening.abort();
      resolve({ ...fields, onset_ms: onset, resumed, ...attention() });
    }

    function choose(position, device, { timeStamp }) {
      if (timeStamp < paintFrame) return;
      if (remaining(timeStamp) <= 0) return finish({ outcome: "timed_out" });
      const rt = Math.max(timeStamp - clockStart(), 0) + (trial.resumed_at_ms ?? 0);
      finish({ outcome: "answered", position, rt_ms: rt, input_device: device });
    }

    function tick() {
      const left = remaining(performance.now());
      if (left <= 0) return finish({ outcome: "timed_out" });
      if (left <= trial.countdown_ms) {
        view.status.className = "status countdown";
        view.status.textContent = Math.ceil(left / 1000);
      }
      const untilCountdown = left - trial.countdown_ms;
      timer = setTimeout(tick, Math.ceil(untilCountdown > 0 ? untilCountdown : left % 1000 || 1000));
    }

    listenForChoice(view.options, choose, signal);
    if (trial.limit_ms !== undefined) tick();
  });
}

function listenForChoice(options, choose, signal) {
  options.forEach((option, position) => {
    option.addEventListener("pointerdown", (event) => {
      const device = ["touch", "pen"].includes(event.pointerType) ? event.pointerType : "mouse";
      if (event.button === 0) choose(position, device, event);
    }, { signal });
    // Enter or Space on a focused option, and assistive devices, click without a pointer.
    option.addEventListener("click", (event) => {
      if (event.detail === 0) choose(position, "keyboard", event);
    }, { signal });
  });
  addEventListener("keydown", (event) => {
    if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    // The key's place, not its character: on French keyboards the digits need Shift.
    const position = Number(/^(?:Digit|Numpad)(\d)$/.exec(event.code)?.[1] ?? event.key) - 1;
    if (options[position]) choose(position, "keyboard", event);
  }, { signal });
}

function watchAttention(signal) {
  const seen = { window_width: innerWidth, window_height: innerHeight, focus_losses: 0 };
  let away = false;
  let hiddenSince = null;
  let hiddenBefore = 0;
  const hiddenMs = () => hiddenBefore + (hiddenSince === null ? 0 : performance.now() - hiddenSince);
  // Switching tabs both blurs and hides the page, and counts once.
  function leave() {
    if (!away) seen.focus_losses += 1;
    away = true;
  }
  addEventListener("blur", leave, { signal });
  addEventListener("focus", () => { away = false; }, { signal });
  document.addEventListener("visibilitychange", () => {
    hiddenBefore = hiddenMs();
    hiddenSince = document.hidden ? performance.now() : null;
    if (document.hidden) leave();
    else away = false;
  }, { signal });
  addEventListener("resize", () => {
    seen.window_width = Math.min(seen.window_width, innerWidth);
    seen.window_height = Math.min(seen.window_height, innerHeight);
  }, { signal });
  return () => ({ ...seen, hidden_ms: hiddenMs() });
}
