// Behaviour that any page can ask for with an attribute. Listeners are on the document, so they
// also cover parts of a page that are replaced while it is open.

const CONFIRMATION_MS = 1500;

// data-copy="#id" copies that element's value or text.
async function copy(button) {
  const source = document.querySelector(button.dataset.copy);
  const label = (button.dataset.label ??= button.textContent);
  button.setAttribute("aria-live", "polite");
  try {
    await navigator.clipboard.writeText(source.value ?? source.textContent);
    button.textContent = "Copied";
  } catch {
    // Browsers offer no clipboard to pages served over plain HTTP.
    if (source.select) source.select();
    else getSelection().selectAllChildren(source);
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
// One that holds an error stays, or the form would be refused for a reason that cannot be seen.
function showWhatApplies() {
  for (const element of document.querySelectorAll("[data-when]")) {
    const [name, values] = element.dataset.when.split("=");
    const field = element.closest("form").elements[name];
    const applies = !field || values.split(" ").includes(field.value);
    element.hidden = !applies && !element.querySelector(".errorlist");
  }
}

document.addEventListener("change", showWhatApplies);
// Browsers put back a form's values after Back, without a change event.
window.addEventListener("pageshow", showWhatApplies);
showWhatApplies();

// On a phone the tabs scroll sideways. scrollIntoView would move the page as well.
const tab = document.querySelector(".tabs [aria-current]");
tab?.parentElement.scrollBy(tab.offsetLeft - (innerWidth - tab.offsetWidth) / 2, 0);
