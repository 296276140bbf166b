// Small helpers for building the page. Text only ever goes in as text, never as markup.

export const $ = (selector, within = document) => within.querySelector(selector);

export const element = (tag, properties = {}) => Object.assign(document.createElement(tag), properties);

export const fromTemplate = (selector) => document.importNode($(selector).content.firstElementChild, true);

export const percent = (fraction) => `${fraction * 100}%`;

export function place(node, [x, y]) {
  Object.assign(node.style, { left: percent(x), top: percent(y) });
  return node;
}

// Writing the same text again would undo the user's selection, and be read aloud again.
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

// Nodes that stay are left in place, so that they keep their focus.
export function setChildren(parent, nodes) {
  const wanted = new Set(nodes);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const node of nodes) {
    if (node === next) next = next.nextElementSibling;
    else parent.insertBefore(node, next);
  }
}
