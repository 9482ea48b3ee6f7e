// The loop: show the screen that the server sent, send what the person did, and repeat.

import { ask, element, query, showCard, stage, texts, wait } from "./page.js";
import { randomKey, recall, remember } from "./memory.js";
import { requestedAt, send } from "./network.js";
import { deviceFits, enlargeWindow, windowFits } from "./device.js";
import { runTrial, showFeedback } from "./trial.js";
import { runQuestions } from "./questions.js";

const REDIRECT_AFTER_MS = 2000;
const READ_SCORE_MS = 4000;
let sitting;
let faultsInARow = 0;

async function enter(fit) {
  // An answer that a reload cut off goes first, with its own time.
  const pending = recall("pending");
  if (pending) await deliver(pending);
  if (!recall("browserKey")) remember("browserKey", randomKey());
  const first = await send({
    type: "enter",
    query,
    browser_key: recall("browserKey") ?? randomKey(),
    last_shown: recall("shown")?.step ?? null,
    late_ms: recall("shown")?.late ?? 0,
    fit,
  });
  sitting = first.sitting;
  if (first.reference) remember("reference", first.reference);
  return first;
}

async function deliver(message) {
  remember("pending", message);
  const next = await send(message);
  remember("pending", null);
  // A refused questionnaire is shown again, with what was typed.
  if (next && message.type === "replies") remember("draft", null);
  return next;
}

// Should the page be reloaded, this tells the server whether, and how late, a trial was painted.
function markShown(screen) {
  const { step, fixation_ms = 0, feedback } = screen;
  const resumed = "resumed_at_ms" in screen;
  if (resumed && recall("shown")?.step === step) return;
  const due = requestedAt + fixation_ms + (feedback?.ms ?? 0);
  remember("shown", { step, late: resumed ? 0 : Math.max(performance.now() - due, 0) });
}

// Resolves with the message that ends the screen.
async function run(current) {
  if (current.screen === "trial") {
    const report = await runTrial(current, () => markShown(current));
    faultsInARow = report.outcome === "technical_fault" ? faultsInARow + 1 : 0;
    if (faultsInARow === 1) markShown(current);
    return { type: "answer", ...report };
  }
  markShown(current);
  if (current.screen === "questions") return { type: "replies", answers: await runQuestions(current) };
  if (current.screen === "consent") {
    return { type: "consent", agree: (await ask(current.html, texts.agree, texts.decline)) === 0 };
  }
  await ask(current.html, texts.proceed);
  return { type: "proceed" };
}

async function end({ html, score, code, url, redirect }) {
  const below = [];
  if (score) below.push(element("p", { textContent: score }));
  if (code) below.push(element("p", {}, `${texts.code} `, element("bdi", { className: "code", textContent: code })));
  if (url) {
    const link = element("a", { className: "button", href: url, textContent: texts.leave });
    below.push(element("div", { className: "actions" }, link));
  }
  showCard(html, ...below);
  if (url && redirect) {
    await wait(REDIRECT_AFTER_MS + (score ? READ_SCORE_MS : 0));
    location.assign(url);
  }
}

// A page restored by Back holds a screen and a clock that the server has moved on from.
addEventListener("pageshow", (event) => event.persisted && location.reload());

async function takeStudy() {
  stage.replaceChildren();
  let current = await enter(await deviceFits());
  while (current.screen !== "end") {
    if (["consent", "trial"].includes(current.screen) && !windowFits()) {
      current = await enter(await enlargeWindow());
      continue;
    }
    const message = await run(current);
    // A browser that can show nothing must not race through the rest of the test.
    if (faultsInARow > 1) return showCard(texts.broken);
    const next = await deliver({ ...message, ...sitting, step: current.step, nonce: randomKey() });
    if (next?.feedback) await showFeedback(next.feedback);
    // A refusal means that another tab got there first, so ask where the sitting is now.
    current = next ?? (await enter(true));
  }
  await end(current);
}

takeStudy();
