// Building and updating elements. Strings only ever become text nodes or attribute values.

/** @import { Attributes, Child } from "./types.js" */

/**
 * Makes an element from a tag with classes, such as `span.pill.quiet`.
 * @param {string} selector
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function h(selector, attributes = {}, ...children) {
  const [tag = "", ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length > 0) element.className = classes.join(" ");
  return fill(element, attributes, children);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * An element of index.html.
 * @param {string} id
 */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * A text box that the browser leaves alone.
 * @param {Attributes} attributes
 */
export function input(attributes) {
  const common = { autocomplete: "off", autocapitalize: "none", spellcheck: "false" };
  return /** @type {HTMLInputElement} */ (h("input", { ...common, ...attributes }));
}

/**
 * Calls back when a search box is entered, left or cleared. Escape takes back what was typed.
 * @param {HTMLInputElement} input
 * @param {(value: string) => void} listener
 */
export function onCommit(input, listener) {
  let committed = "";
  input.addEventListener("focus", () => {
    committed = input.value;
  });
  input.addEventListener("keydown", ({ key }) => {
    if (key === "Escape") input.value = committed;
  });
  for (const type of ["change", "search"]) {
    input.addEventListener(type, () => {
      if (input.value === committed) return;
      committed = input.value;
      listener(committed.trim());
    });
  }
}

/**
 * A list of suggestions for an input, fetched only when it takes the focus.
 * @param {HTMLInputElement} input
 * @param {() => Promise<string[]>} fetchValues
 */
export function suggest(input, fetchValues) {
  const list = h("datalist", { id: `${input.id}-suggestions` });
  input.setAttribute("list", list.id);
  input.addEventListener("focus", async () => {
    // Someone who may not list the values can still type one.
    const values = new Set(await fetchValues().catch(() => []));
    list.replaceChildren(...[...values].sort().map((value) => h("option", { value })));
  });
  return list;
}

/**
 * Gives `parent` these children by changing only what differs, so that focus, selected text and
 * transitions survive a refresh. A child with a `data-key` keeps its element when it moves, and
 * in a parent with `data-steady` it does not move from under the pointer or the focus.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function patch(parent, ...children) {
  const isSteady = parent.hasAttribute("data-steady");
  const wanted = isSteady ? holdStill(parent, nodes(children)) : nodes(children);
  const wantedKeys = new Set(wanted.map(keyOf));
  const keyed = new Map();
  for (const old of [...parent.childNodes]) {
    const key = keyOf(old);
    if (key && wantedKeys.has(key)) keyed.set(key, old);
    else if (key) old.remove();
  }

  let next = parent.firstChild;
  for (const node of wanted) {
    const key = keyOf(node);
    const old = key ? keyed.get(key) : next;
    const isReusable = old?.nodeName === node.nodeName && keyOf(old) === key;
    const placed = isReusable ? update(old, node) : node;
    if (placed === next) next = placed.nextSibling;
    else parent.insertBefore(placed, next);
  }
  while (parent.childNodes.length > wanted.length) parent.lastChild?.remove();
}

/**
 * Keeps the children in their order as far as the one that the user is on, even those that are gone.
 * @param {Element} parent
 * @param {Node[]} wanted
 */
function holdStill(parent, wanted) {
  const old = [...parent.children];
  const held = old.findLastIndex((child) => child.matches(":hover, :has(:focus-visible)"));
  const rest = new Map(wanted.map((node) => [keyOf(node), node]));
  const kept = old.slice(0, held + 1).map((child) => {
    const node = rest.get(keyOf(child));
    rest.delete(keyOf(child));
    child.classList.toggle("gone", !node);
    return node ?? child;
  });
  return [...kept, ...rest.values()];
}

/**
 * @param {Node} old
 * @param {Node} node
 */
function update(old, node) {
  if (old === node || old.isEqualNode(node)) return old;
  if (old instanceof Element && node instanceof Element) {
    for (const name of old.getAttributeNames()) {
      if (!node.hasAttribute(name)) old.removeAttribute(name);
    }
    for (const { name, value } of node.attributes) {
      if (old.getAttribute(name) !== value) setAttribute(old, name, value);
    }
    patch(old, [...node.childNodes]);
  } else {
    old.nodeValue = node.nodeValue;
  }
  return old;
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false) setAttribute(element, name, String(value));
  }
  element.append(...nodes(children));
  return element;
}

/**
 * @param {Element} element
 * @param {string} name
 * @param {string} value
 */
function setAttribute(element, name, value) {
  // The content security policy allows styles through the object model only.
  if (name === "style" && element instanceof HTMLElement) element.style.cssText = value;
  else element.setAttribute(name, value);
}

/**
 * @param {Child} child
 * @returns {Node[]}
 */
function nodes(child) {
  if (Array.isArray(child)) return child.flatMap(nodes);
  if (!child) return [];
  return [typeof child === "string" ? new Text(child) : child];
}

/** @param {Node} node */
function keyOf(node) {
  return node instanceof HTMLElement ? node.dataset.key : undefined;
}
