// Sending a message until the server has answered it, however long that takes.

import { fill, texts, wait } from "./page.js";
import { recall } from "./memory.js";

const NOTICE_AFTER_MS = 3000;
const OUTAGE_AFTER_MS = 20000;
const banner = document.getElementById("connection");

// When the request that brought the current screen left, which is about when the server sent it.
export let requestedAt = 0;

function announce(text) {
  banner.textContent = text;
  banner.hidden = !text;
}

// Resolves with the next screen, or with null if the server refused the message for good.
export async function send(message) {
  const reference = recall("reference") ?? location.href;
  const timers = [
    setTimeout(announce, NOTICE_AFTER_MS, texts.reconnecting),
    setTimeout(announce, OUTAGE_AFTER_MS, fill(texts.outage, { reference })),
  ];
  let reply;
  for (let attempt = 0; (reply = await post(message, attempt)) === undefined; attempt++) {
    // Jitter keeps a crowd from coming back all at once.
    await wait(Math.min(250 * 2 ** attempt, 3000) * (0.5 + Math.random()));
  }
  timers.forEach(clearTimeout);
  announce("");
  return reply;
}

async function post(message, attempt) {
  requestedAt = performance.now();
  const abort = new AbortController();
  // Each try may take longer, so that large images get through a slow connection in the end.
  const timer = setTimeout(() => abort.abort(), Math.min(15000 * (attempt + 1), 120000));
  try {
    const response = await fetch(location.pathname, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(message),
      signal: abort.signal,
    });
    // A page from a proxy or a hotel's Wi-Fi is not JSON, and so counts as no answer.
    const body = await response.json();
    if (response.ok && body.screen) return body;
    if (!body.error || ![400, 403, 404, 409, 413].includes(response.status)) return undefined;
    return message.type === "enter" ? { screen: "end", html: texts.not_open } : null;
  } catch {
    return undefined;
  } finally {
    clearTimeout(timer);
  }
}
