// Behaviour that any page can ask for with an attribute. Listeners are on the document, so they
// also cover parts of a page that are replaced while it is open.

const CONFIRMATION_MS = 1500;

// data-copy="#id" copies that element's value or text. Any other value is copied as it stands.
async function copy(button) {
  const given = button.dataset.copy;
  const source = given.startsWith("#") ? document.getElementById(given.slice(1)) : null;
  const label = (button.dataset.label ??= button.textContent);
  button.setAttribute("aria-live", "polite");
  try {
    await navigator.clipboard.writeText(source ? (source.value ?? source.textContent) : given);
    button.textContent = "Copied";
  } catch {
    // Browsers offer no clipboard to pages served over plain HTTP.
    if (source?.select) source.select();
    else if (source) getSelection().selectAllChildren(source);
    button.textContent = "Press Ctrl+C";
  }
  setTimeout(() => (button.textContent = label), CONFIRMATION_MS);
}

document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-copy]");
  if (button) copy(button);
});

// data-confirm="Question?" on a form, or on one of its buttons.
document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

// data-when="kind=forms sets" hides an element while its form's field `kind` has another value.
function showWhatApplies() {
  for (const element of document.querySelectorAll("[data-when]")) {
    const [name, values] = element.dataset.when.split("=");
    const field = element.closest("form").elements[name];
    element.hidden = Boolean(field) && !values.split(" ").includes(field.value);
  }
}

document.addEventListener("change", showWhatApplies);
// Browsers put back a form's values after Back, without a change event.
window.addEventListener("pageshow", showWhatApplies);
showWhatApplies();

document.querySelector(".tabs [aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
