// Text reaches the page only as text nodes. The content policy refuses every way of making markup.

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} kind
 * @returns {T}
 */
export function byId(id, kind) {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) throw new Error(`the page has no ${id}`);
  return found;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {string} className
 * @param {...(Node | string)} children
 * @returns {HTMLElementTagNameMap[K]}
 */
export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/**
 * Leaves text that is the same alone, so that a selection in it survives.
 * @param {Element} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * Keeps one element for each item, in their order, so that the focus survives an update.
 * @template Item
 */
export class KeyedList {
  /** @type {Map<string, {element: HTMLElement, update: (item: Item) => void}>} */
  #views = new Map();
  #parent;
  #keyOf;
  #makeView;

  /**
   * @param {HTMLElement} parent
   * @param {(item: Item) => string} keyOf
   * @param {(item: Item) => {element: HTMLElement, update: (item: Item) => void}} makeView
   */
  constructor(parent, keyOf, makeView) {
    this.#parent = parent;
    this.#keyOf = keyOf;
    this.#makeView = makeView;
  }

  /** @param {Item[]} items */
  show(items) {
    const wanted = new Set(items.map(this.#keyOf));
    for (const [key, view] of this.#views) {
      if (wanted.has(key)) continue;
      view.element.remove();
      this.#views.delete(key);
    }
    items.forEach((item, place) => {
      const view = this.#views.get(this.#keyOf(item)) ?? this.#makeView(item);
      this.#views.set(this.#keyOf(item), view);
      view.update(item);
      const there = this.#parent.children.item(place);
      if (there !== view.element) this.#parent.insertBefore(view.element, there);
    });
  }
}
