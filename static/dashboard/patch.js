// Makes an element's content match new HTML while keeping its nodes, and so focus, selection and
// scroll positions. Nodes are matched by id, and otherwise by order.

export function patch(root, html) {
  const fresh = document.createElement("template");
  fresh.innerHTML = html;
  patchChildren(root, fresh.content);
}

function keyed(parent) {
  const seen = new Map();
  return new Map(
    [...parent.childNodes].map((node) => {
      const name = node.id ? `#${node.id}` : node.nodeName;
      seen.set(name, (seen.get(name) ?? 0) + 1);
      return [`${name} ${seen.get(name)}`, node];
    }),
  );
}

const hasFocus = (node) => node.contains(document.activeElement);

function patchChildren(parent, fresh) {
  const present = keyed(parent);
  const wanted = keyed(fresh);
  for (const [key, node] of present) {
    // A row that has dropped off the list stays for as long as someone is on it.
    if (!wanted.has(key) && !(node.nodeName === "TR" && hasFocus(node))) node.remove();
  }
  const staying = new Set([...wanted.keys()].map((key) => present.get(key)));
  let next = parent.firstChild;
  for (const [key, node] of wanted) {
    const old = present.get(key);
    while (next && !staying.has(next)) next = next.nextSibling;
    if (old) patchNode(old, node);
    // Moving an element would blur it, so only text and new nodes are ever put in place.
    if (old && (old === next || old.nodeType === Node.ELEMENT_NODE)) next = old.nextSibling;
    else parent.insertBefore(old ?? node, next);
  }
}

function patchNode(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
  } else if (old.hasAttribute("data-figure")) {
    // Its classes and children are Plotly's.
    old.dataset.figure = fresh.dataset.figure;
  } else if (!old.isEqualNode(fresh)) {
    for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
    for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
    patchChildren(old, fresh);
  }
}
