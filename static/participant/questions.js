// A questionnaire block. It is never timed, and half-given answers survive a reload.

import { element, showCard, texts } from "./page.js";
import { recall, remember } from "./memory.js";

const MAX_TEXT_LENGTH = 2000;

export function runQuestions({ html, questions, step }) {
  const submit = element("button", { className: "button", textContent: texts.proceed });
  const form = element("form", {}, ...questions.map(buildQuestion), element("div", { className: "actions" }, submit));
  // Prefixed, since a control named `length` or `submit` would hide the form's own property.
  const control = (question) => form.elements[`q-${question.name}`];
  const draft = recall("draft");
  if (draft?.step === step) questions.forEach((q, n) => { control(q).value = draft.values[n]; });
  form.oninput = () => remember("draft", { step, values: questions.map((q) => control(q).value) });
  showCard(html, form);
  return new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      submit.disabled = true;
      resolve(Object.fromEntries(questions.map((q) => [q.name, valueOf(q, control(q).value)])));
    };
  });
}

function valueOf(question, typed) {
  if (typed === "") return null;
  return question.type === "text" ? typed.replaceAll("\0", "").toWellFormed?.() ?? typed : Number(typed);
}

function buildQuestion(question) {
  const { required } = question;
  const name = `q-${question.name}`;
  const title = [question.text];
  if (!required) title.push(element("small", { textContent: ` (${texts.optional})` }));
  if (question.type === "number" || question.type === "text") {
    const limits = { min: question.minimum ?? "", max: question.maximum ?? "" };
    const field = question.type === "number"
      ? element("input", { name, required, type: "number", step: "any", ...limits })
      : element("textarea", { name, required, rows: 3, maxLength: MAX_TEXT_LENGTH });
    return element("label", { className: "field" }, element("span", {}, ...title), field);
  }
  const options = question.options.map((option, position) =>
    element("label", {}, element("input", { type: "radio", name, required, value: position + 1 }), option),
  );
  const choices = element("div", { className: `choices ${question.type}` }, ...options);
  return element("fieldset", {}, element("legend", {}, ...title), choices);
}
