// data-when="kind=forms sets" shows an element only while the field `kind` has one of those values.
function showWhatApplies() {
  for (const element of document.querySelectorAll("[data-when]")) {
    const [name, values] = element.dataset.when.split("=");
    element.hidden = !values.split(" ").includes(element.closest("form").elements[name].value);
  }
}

document.addEventListener("change", showWhatApplies);
// Browsers put back a form's values after Back, without a change event.
window.addEventListener("pageshow", showWhatApplies);
showWhatApplies();

// A consent text can take an hour to write, so leaving it unsaved needs a second thought.
const editor = document.querySelector("form.editor");
const warn = (event) => event.preventDefault();
const stopWarning = () => window.removeEventListener("beforeunload", warn);
editor?.addEventListener("input", () => window.addEventListener("beforeunload", warn));
editor?.addEventListener("submit", stopWarning);
editor?.querySelector("[data-discards]").addEventListener("click", stopWarning);
