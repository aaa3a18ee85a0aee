import { act } from "./api.js";
import { actionButton } from "./buttons.js";
import { byId, KeyedList, make, setText } from "./dom.js";

/** @typedef {import("./api.js").Sandbox} Sandbox */

const SVG = "http://www.w3.org/2000/svg";
const SPARK_SECONDS = 60;
const BUDGETS_SHOWN = 3;

/** Requests a second, over the last minute in which the page was open. */
function makeSparkline() {
  const element = document.createElementNS(SVG, "svg");
  const line = element.appendChild(document.createElementNS(SVG, "polyline"));
  element.setAttribute("class", "spark");
  element.setAttribute("viewBox", `0 -1 ${SPARK_SECONDS} 22`);
  element.setAttribute("preserveAspectRatio", "none");
  element.ariaHidden = "true";
  /** @type {{time: number, total: number, rate: number}[]} */
  let samples = [];
  return {
    element,
    /** @param {number} total */
    add(total) {
      const time = performance.now() / 1000;
      const last = samples.at(-1);
      if (last && time - last.time < 1) return;
      samples = samples.filter((sample) => sample.time > time - SPARK_SECONDS);
      samples.push({ time, total, rate: last ? (total - last.total) / (time - last.time) : 0 });
      const most = Math.max(1, ...samples.map((sample) => sample.rate));
      const points = samples.map(
        (each) => `${SPARK_SECONDS + each.time - time},${20 - (20 * each.rate) / most}`,
      );
      line.setAttribute("points", ["0,20", ...points].join(" "));
    },
  };
}

/** @param {import("./api.js").Budget[]} budgets */
function budgetViews(budgets) {
  const fullest = budgets.toSorted((a, b) => b.used / (b.amount + 1) - a.used / (a.amount + 1));
  const views = fullest.slice(0, BUDGETS_SHOWN).map((budget) => {
    const meter = make("meter", "");
    Object.assign(meter, {
      max: budget.amount,
      high: 0.8 * budget.amount,
      optimum: 0,
      value: budget.used,
    });
    const view = make(
      "div",
      "budget",
      meter,
      `${budget.key.replace("_budget", "s")}: ${budget.text}`,
    );
    view.title = budget.place;
    return view;
  });
  const rest = budgets.length - views.length;
  return rest > 0 ? [...views, make("small", "", `and ${rest} more: see weir rules`)] : views;
}

/** @param {Sandbox} sandbox */
const isThere = (sandbox) => sandbox.state !== "ended" && sandbox.state !== "seen";

/** @param {Sandbox} first */
function makeView(first) {
  let sandbox = first;
  const [origin, state, detail] = [make("small", ""), make("span", ""), make("small", "")];
  const numbers = Array.from({ length: 5 }, () => make("td", "number"));
  const budgets = make("td", "");
  const sparkline = makeSparkline();
  const button = actionButton("", () =>
    act(sandbox.state === "quarantined" ? "release" : "quarantine", { id: sandbox.key }),
  );
  const element = make(
    "tr",
    "",
    make("td", "", make("strong", "", first.name), origin),
    make("td", "", state, detail),
    make("td", "", sparkline.element),
    ...numbers,
    budgets,
    make("td", "", button),
  );
  return {
    element,
    /** @param {Sandbox} now */
    update(now) {
      sandbox = now;
      setText(origin, [now.image, now.user && `by ${now.user}`].filter(Boolean).join(", "));
      setText(state, now.state + (now.report_only ? ", report-only" : ""));
      state.className = now.report_only && now.state === "running" ? "reported" : now.state;
      setText(detail, now.detail);
      const values = [now.allowed, now.refused, now.alerts, now.sent, now.received];
      numbers.forEach((cell, i) => {
        setText(cell, values[i]?.toLocaleString("en") ?? "");
      });
      numbers[2]?.classList.toggle("alert", now.alerts > 0);
      sparkline.add(now.allowed + now.refused);
      budgets.replaceChildren(...budgetViews(now.budgets));
      setText(button, now.state === "quarantined" ? "Release" : "Quarantine");
      button.ariaLabel = `${button.textContent} ${now.name}`;
      button.hidden = !isThere(now);
    },
  };
}

const table = new KeyedList(byId("sandboxes", HTMLElement), (sandbox) => sandbox.key, makeView);
const filter = byId("sandbox-filter", HTMLSelectElement);
const choices = new KeyedList(
  filter,
  (/** @type {{key: string, label: string}} */ choice) => choice.key,
  ({ key }) => {
    const element = new Option("", key);
    return { element, update: ({ label }) => setText(element, label) };
  },
);

/** @param {Sandbox[]} sandboxes */
export function showSandboxes(sandboxes) {
  const withEnded = byId("with-ended", HTMLInputElement).checked;
  table.show(sandboxes.filter((sandbox) => withEnded || sandbox.state !== "ended"));
  const labelled = sandboxes.map(({ key, name }) => {
    const isShared = sandboxes.some((other) => other.name === name && other.key !== key);
    return { key, label: isShared ? `${name} (${key.slice(0, 12)})` : name };
  });
  // In an order that traffic does not change, and not while the user is choosing.
  if (document.activeElement === filter && filter.length > 0) return;
  choices.show([
    { key: "", label: "All" },
    ...labelled.toSorted((a, b) => a.label.localeCompare(b.label)),
  ]);
}
