// The page's settings, and small pieces for building screens.

export const config = JSON.parse(document.getElementById("config").textContent);
export const texts = config.texts;
export const stage = document.getElementById("stage");

// The link's parameters that the study reads. Others, such as a signed token, change between visits.
export const query = Object.fromEntries(
  [...new URLSearchParams(location.search)]
    .map(([name, value]) => [name.toLowerCase(), value.slice(0, 2000)])
    .filter(([name]) => config.parameters.includes(name))
    .sort(),
);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export function fill(text, values) {
  return text.replace(/\{(\w+)\}/g, (whole, name) => values[name] ?? whole);
}

export function wait(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

// `html` is the server's rendering of the researcher's Markdown, in which tags are escaped.
export function showCard(html, ...below) {
  const card = element("div", { className: "card", tabIndex: -1 });
  card.append(element("div", { innerHTML: html }), ...below);
  stage.replaceChildren(card);
  card.focus({ preventScroll: true });
  window.scrollTo(0, 0);
}

// Resolves with the position of the button pressed.
export function ask(html, ...labels) {
  return new Promise((resolve) => {
    const buttons = labels.map((label, position) =>
      element("button", {
        className: position ? "button quiet" : "button",
        textContent: label,
        onclick(event) {
          // The second half of a double click was meant for the screen before.
          if (event.detail > 1) return;
          for (const button of buttons) button.disabled = true;
          resolve(position);
        },
      }),
    );
    showCard(html, element("div", { className: "actions" }, ...buttons));
  });
}
