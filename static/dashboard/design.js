// A consent text can take an hour to write, so leaving it unsaved needs a second thought.
const editor = document.querySelector("form.editor");
const warn = (event) => event.preventDefault();
const stopWarning = () => window.removeEventListener("beforeunload", warn);
editor?.addEventListener("input", () => window.addEventListener("beforeunload", warn));
editor?.addEventListener("submit", stopWarning);
editor?.querySelector("[data-discards]").addEventListener("click", stopWarning);
