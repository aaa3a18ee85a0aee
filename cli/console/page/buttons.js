import { make } from "./dom.js";

// A sandbox can make the page shift just as it is clicked, by asking or by ending. So a button
// takes no click until it has stood still, with one meaning, for a moment.
const SETTLING_MS = 700;

/** @type {WeakMap<Element, {place: string, since: number}>} */
const places = new WeakMap();

/** @param {Element} button */
function hasSettled(button) {
  let [left, top] = [0, 0];
  // Not from the viewport, since scrolling is the user's own doing.
  for (
    let at = /** @type {Element | null} */ (button);
    at instanceof HTMLElement;
    at = at.offsetParent
  ) {
    left += at.offsetLeft;
    top += at.offsetTop;
  }
  const place = `${Math.round(left / 24)} ${Math.round(top / 12)} ${button.textContent}`;
  const last = places.get(button);
  if (last?.place !== place) places.set(button, { place, since: performance.now() });
  return last?.place === place && performance.now() - last.since >= SETTLING_MS;
}

/** Call it after each change to the page. */
export function markUnsettled() {
  for (const button of document.querySelectorAll("button.action")) {
    button.ariaDisabled = String(!hasSettled(button));
  }
}

/**
 * @param {string} label
 * @param {() => Promise<void>} action
 */
export function actionButton(label, action) {
  const button = make("button", "action", label);
  button.type = "button";
  button.addEventListener("click", () => {
    if (hasSettled(button)) void action();
  });
  return button;
}
