// Following a job, and the forms that start one.

const POLL_MS = 500;
const HIDDEN_POLL_MS = 3000;
const MEGABYTE = 2 ** 20;

function showState(card, { stage, done, total }) {
  const line = card.querySelector("[data-stage]");
  // Screen readers announce every write to this line.
  if (line.textContent !== stage) line.textContent = stage;
  card.querySelector("[data-share]").textContent = total ? `${Math.floor((100 * done) / total)}%` : "";
  const bar = card.querySelector("progress");
  if (total) Object.assign(bar, { max: total, value: done });
  else bar.removeAttribute("value");
}

async function follow(card) {
  try {
    const reply = await fetch(card.dataset.job, { signal: AbortSignal.timeout(10_000) });
    // Signed out, or the job is gone: the page itself says which.
    if (reply.redirected || reply.status === 404) return location.reload();
    const state = await reply.json();
    if (state.ended) return location.reload();
    showState(card, state);
  } catch {
    showState(card, { stage: "The server cannot be reached. Trying again" });
  }
  setTimeout(follow, document.hidden ? HIDDEN_POLL_MS : POLL_MS, card);
}

// The server refuses too, but only by leaving the form.
function checkUploads(form) {
  const inputs = [...form.querySelectorAll("input[data-max-bytes]")];
  const bytes = inputs.flatMap((input) => [...input.files]).reduce((sum, file) => sum + file.size, 0);
  for (const input of inputs) {
    const { maxBytes, maxFiles } = input.dataset;
    let refusal = "";
    if (input.files.length > maxFiles) {
      refusal = `That is more than ${maxFiles} files. Put them in one .zip.`;
    } else if (input.files.length && bytes > maxBytes) {
      refusal = `That is more than the limit of ${maxBytes / MEGABYTE} MB.`;
    }
    input.setCustomValidity(refusal);
    input.reportValidity();
  }
}

for (const form of document.querySelectorAll(".lab-form")) {
  form.addEventListener("change", (event) => {
    if (event.target.type === "file") checkUploads(form);
  });
  // A browser cannot point at a bad value inside a closed card.
  form.addEventListener("invalid", (event) => event.target.closest("details")?.setAttribute("open", ""), true);
}

const card = document.querySelector("[data-job]");
if (card) follow(card);
