// Builds and updates elements. A string only ever becomes a text node or an attribute's value.

/**
 * @typedef {Node | string | false | null | undefined} Child
 * @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} Attributes
 */

/** @param {string} id */
export function element(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Attributes} attributes A string is the class. A function listens, as in `onclick`.
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return furnish(document.createElement(tag), attributes, children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {string | Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes, ...children) {
  return furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @template {Element} T
 * @param {T} node
 * @param {string | Attributes} attributes
 * @param {Child[]} children
 */
function furnish(node, attributes, children) {
  for (const [name, value] of Object.entries(typeof attributes === "string" ? { class: attributes || undefined } : attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice(2), value);
    else if (value !== undefined && value !== false) node.setAttribute(name, value === true ? "" : String(value));
  }
  node.append(...nodesOf(children));
  return node;
}

/** @param {Child[]} children */
function nodesOf(children) {
  return children.flatMap((child) => (child ? [typeof child === "string" ? new Text(child) : child] : []));
}

/**
 * Sets an element's children. Unchanged ones are left alone, which keeps any focus or selection in them.
 * @param {Element} target
 * @param {Child[]} children
 */
export function show(target, ...children) {
  const [old, fresh] = [[...target.childNodes], nodesOf(children)];
  if (old.length !== fresh.length) return target.replaceChildren(...fresh);
  old.forEach((node, at) => node.isEqualNode(fresh[at]) || node.replaceWith(fresh[at]));
}

let ids = 0;

export function newId() {
  return `part-${++ids}`;
}
