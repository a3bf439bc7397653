// Every node of the page is built here. A string always becomes a text node, and never markup.

export const byId = (id) => document.getElementById(id);

export const element = (tag, attributes, ...children) => built(document.createElement(tag), attributes, children);

export const shape = (tag, attributes, ...children) =>
  built(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const icon = (name) =>
  shape("svg", { class: "icon", "aria-hidden": "true" }, shape("use", { href: `#icon-${name}` }));

/** Replace a node's children. Lists are flattened, and what is falsy is left out. */
export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return node;
}

/** Say something to screen readers. */
export function announce(text) {
  fill(byId("announcer"), element("p", {}, text));
}

function built(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, children);
}
