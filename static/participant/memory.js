// What must outlive a reload. Local storage also outlives the tab, but a browser may block it.

import { query } from "./page.js";

const study = `ninthcell ${location.pathname.replace(/\/$/, "")}`;

// Two people may follow their own links in one browser, so progress is kept for each link.
function keyOf(name) {
  return `${study} ${name === "browserKey" ? (query.pass ?? "") : new URLSearchParams(query)} ${name}`;
}

export function recall(name) {
  try {
    return JSON.parse(localStorage.getItem(keyOf(name)));
  } catch {
    return history.state?.[name] ?? null;
  }
}

export function remember(name, value) {
  try {
    if (value === null) localStorage.removeItem(keyOf(name));
    else localStorage.setItem(keyOf(name), JSON.stringify(value));
  } catch {
    history.replaceState({ ...history.state, [name]: value }, "");
  }
}

export function randomKey() {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
