// Tells the server that a list was copied, so that it stays as it is until it is marked.

const NOT_NOTED = "The server has not noted this copy. Reload the page before you paste.";

async function noteCopy(form) {
  const request = { method: "POST", body: new FormData(form), keepalive: true };
  const reply = await fetch(form.dataset.copied, request).catch(() => null);
  const warning = form.querySelector("[role=alert]");
  warning.textContent = reply?.status === 409 ? await reply.text() : NOT_NOTED;
  warning.hidden = reply?.status === 204;
}

for (const form of document.querySelectorAll("form[data-copied]")) {
  form.querySelector("[data-copy]").addEventListener("click", () => noteCopy(form));
  form.addEventListener("copy", () => noteCopy(form));
}
