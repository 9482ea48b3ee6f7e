// The loop: show the screen that the server sent, send what the person did, and repeat.

import { ask, element, showCard, texts, wait } from "./page.js";
import { randomKey, recall, remember } from "./memory.js";
import { send } from "./network.js";
import { deviceFits, enlargeWindow } from "./device.js";
import { runTrial, showFeedback } from "./trial.js";
import { runQuestions } from "./questions.js";

const REDIRECT_AFTER_MS = 2000;
const READ_SCORE_MS = 4000;
let sitting;

async function enter(fit) {
  // An answer that a reload cut off goes first, with its own time.
  const pending = recall("pending");
  if (pending) await deliver(pending);
  if (!recall("browserKey")) remember("browserKey", randomKey());
  const first = await send({
    type: "enter",
    query: Object.fromEntries(new URLSearchParams(location.search)),
    browser_key: recall("browserKey") ?? randomKey(),
    last_shown: recall("shown"),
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
  return next;
}

// Resolves with the message that ends the screen, or with null if the window cannot be enlarged.
async function run(current) {
  const markShown = () => remember("shown", current.step);
  const running = "resumed_at_ms" in current;
  if (!running && ["consent", "trial"].includes(current.screen) && !(await enlargeWindow())) return null;
  if (current.screen === "trial") {
    const report = await runTrial(current, markShown);
    markShown();
    return { type: "answer", ...report };
  }
  markShown();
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

let current = await enter(await deviceFits());
while (current.screen !== "end") {
  const message = await run(current);
  const next = message && (await deliver({ ...message, ...sitting, step: current.step, nonce: randomKey() }));
  if (next?.feedback) await showFeedback(next.feedback);
  // A refusal means that another tab got there first, so ask where the sitting is now.
  current = next ?? (await enter(message !== null));
}
await end(current);
