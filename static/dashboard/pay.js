// The Pay tab.

const NOT_NOTED = "The server has not noted this copy. Reload the page before you paste.";

// A list that the server knows to be copied stays as it is until it is marked.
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

// A large export takes some seconds to read.
document.querySelector("form.upload")?.addEventListener("submit", (event) => {
  event.target.querySelector("[role=status]").hidden = false;
});
