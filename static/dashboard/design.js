// A consent text can take an hour to write, so leaving it unsaved needs a second thought.
const editor = document.querySelector("form.editor");
const warn = (event) => event.preventDefault();
const startWarning = () => window.addEventListener("beforeunload", warn);
const stopWarning = () => window.removeEventListener("beforeunload", warn);
editor?.addEventListener("input", startWarning);
// A form that was refused comes back holding what was typed.
if (editor?.hasAttribute("data-unsaved")) startWarning();
editor?.addEventListener("submit", stopWarning);
editor?.querySelector("[data-discards]").addEventListener("click", stopWarning);
