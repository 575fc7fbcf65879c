// @ts-check
// Making and updating elements. Text is only ever added as text.

/** @typedef {Node | string | false | 0 | undefined | null} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: Event) => void)>} Attributes */

/**
 * Keeps a disk's model or a pod's message from reordering the text around it.
 * @param {string} text
 */
export const plain = (text) => text.replace(/[^\P{Cc}\n\t]|\p{Bidi_Control}/gu, "\ufffd");

/**
 * Makes an element. A function listens for the event of its name, and false or undefined leaves an attribute out.
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {...(Child | Child[])} children
 */
export function el(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false && value !== undefined) element.setAttribute(name, plain(String(value)));
  }
  for (const child of children.flat()) {
    if (child) element.append(typeof child === "string" ? plain(child) : child);
  }
  return element;
}

/** @param {...(string | false | undefined)} names */
export const classes = (...names) => names.filter(Boolean).join(" ");

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * Sets an element's text if it differs, since a screen reader announces every change of some.
 * @param {Element} element
 * @param {string} text
 */
export function say(element, text) {
  if (element.textContent !== plain(text)) element.textContent = plain(text);
}

/** @type {WeakMap<Element, string>} */
const drawnFrom = new WeakMap();

/**
 * Gives a container one child for each item. The child of an item that has not changed stays, and with it any
 * text that is selected there. Focus passes to the new element with the same data-focus.
 * @template T
 * @param {Element} container
 * @param {T[]} items
 * @param {(item: T) => HTMLElement} draw must depend on the item alone
 */
export function update(container, items, draw) {
  const focus = container.contains(document.activeElement) && document.activeElement?.getAttribute("data-focus");
  const old = new Map([...container.children].map((child) => [drawnFrom.get(child), child]));
  const children = items.map((item) => {
    const source = JSON.stringify(item);
    const child = old.get(source) ?? draw(item);
    old.delete(source);
    drawnFrom.set(child, source);
    return child;
  });
  const kept = new Set(children);
  for (const child of [...container.children]) if (!kept.has(child)) child.remove();
  children.forEach((child, i) => {
    if (container.children[i] !== child) container.insertBefore(child, container.children[i] ?? null);
  });
  if (focus && !container.contains(document.activeElement)) {
    const heir = container.querySelector(`[data-focus="${CSS.escape(focus)}"]`);
    if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
  }
}
