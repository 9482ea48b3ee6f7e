// Keeps #live up to date from the study's socket, and says when it is not.

import { drawFigures } from "./figures.js";
import { patch } from "./patch.js";

// The server sends something every few seconds, so a longer silence is a dead connection.
const SILENCE_MS = 15000;
const FIRST_RETRY_MS = 500;
const LAST_RETRY_MS = 8000;

const live = document.getElementById("live");
const connection = document.getElementById("connection");
const freeze = document.getElementById("freeze");

let socket;
let timer;
let retryMs = FIRST_RETRY_MS;
let frozen = false;

function say(text, state) {
  if (connection.textContent !== text) connection.textContent = text;
  connection.className = `connection ${state}`;
}

function later(action, milliseconds) {
  clearTimeout(timer);
  timer = setTimeout(action, milliseconds);
}

function hangUp() {
  clearTimeout(timer);
  if (!socket) return;
  socket.onmessage = socket.onclose = null;
  socket.close();
  socket = undefined;
}

// Each new socket starts with the whole page, so nothing missed needs replaying.
function connect() {
  hangUp();
  if (frozen) return;
  // Nobody is looking, so the server can spend the time on participants.
  if (document.hidden) return say("Not live while hidden", "");
  const address = new URL(live.dataset.socket, location.href);
  address.protocol = address.protocol.replace("http", "ws");
  socket = new WebSocket(address);
  socket.onmessage = receive;
  socket.onclose = lose;
  later(lose, SILENCE_MS);
}

function receive({ data }) {
  retryMs = FIRST_RETRY_MS;
  later(lose, SILENCE_MS);
  say("Live", "live");
  if (!data) return;
  patch(live, data);
  drawFigures(live);
}

async function lose() {
  hangUp();
  later(connect, retryMs * (1 + Math.random() / 2));
  retryMs = Math.min(2 * retryMs, LAST_RETRY_MS);
  if (!connection.classList.contains("lost")) say("Not live. Reconnecting…", "lost");
  // A browser is not told why a socket was refused, but the page itself can be asked.
  const reply = await fetch(location.href, { method: "HEAD", redirect: "manual" }).catch(() => null);
  if (!connection.classList.contains("lost")) return;
  const refused = reply?.type === "opaqueredirect" || [403, 404].includes(reply?.status);
  say(refused ? "Not live: you are signed out, or no longer have access." : "Not live. Reconnecting…", "lost");
}

freeze.hidden = false;
freeze.addEventListener("click", () => {
  frozen = !frozen;
  freeze.textContent = frozen ? "Unfreeze" : "Freeze this view";
  say(frozen ? "Not live: frozen" : "Not live yet", "");
  connect();
});
document.addEventListener("visibilitychange", connect);
window.addEventListener("online", connect);
window.addEventListener("offline", () => socket && lose());
window.addEventListener("pagehide", hangUp);
window.addEventListener("pageshow", (event) => event.persisted && connect());
connect();
