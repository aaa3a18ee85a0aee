import { getState } from "./api.js";
import { markUnsettled } from "./buttons.js";
import { byId, setText } from "./dom.js";
import { showQuestions } from "./questions.js";
import { alertCells, logCells, packageCells, RecordTable } from "./records.js";
import { showSandboxes } from "./sandboxes.js";

const UPDATE_MS = 400;

const log = new RecordTable(byId("log", HTMLElement), logCells);
const alerts = new RecordTable(byId("alerts", HTMLElement), alertCells);
const packages = new RecordTable(byId("packages", HTMLElement), packageCells);
const filters = {
  sandbox: byId("sandbox-filter", HTMLSelectElement),
  list: byId("list-filter", HTMLSelectElement),
  text: byId("text-filter", HTMLInputElement),
};
const pause = byId("pause", HTMLButtonElement);
const status = byId("status", HTMLElement);

const isPaused = () => pause.ariaPressed === "true";

function applyFilters() {
  const sandbox = filters.sandbox.value;
  pause.ariaPressed = "false";
  return Promise.allSettled([
    log.restart({ sandbox, list: filters.list.value, text: filters.text.value.trim() }),
    alerts.restart({ sandbox, list: "alerts" }),
    packages.restart({ sandbox, list: "packages" }),
  ]);
}

/** @param {import("./api.js").State} state */
function showState(state) {
  const kind = state.read_only ? "a log, read-only" : `live on ${state.machine}`;
  setText(
    status,
    [kind, `${state.records.toLocaleString("en")} records`, state.problem]
      .filter(Boolean)
      .join(" · "),
  );
  status.className = state.problem ? "warning" : "faint";
  document.title = state.questions.length > 0 ? `(${state.questions.length}) weir` : "weir";
  showQuestions(state.questions);
  showSandboxes(state.sandboxes);
  markUnsettled();
}

async function keepUpToDate() {
  try {
    const [state] = await Promise.all([
      getState(),
      alerts.update(),
      packages.update(),
      isPaused() || log.update(),
    ]);
    showState(state);
  } catch {
    setText(status, "weir console does not answer, so this page is out of date");
    status.className = "denied";
  }
  setTimeout(keepUpToDate, UPDATE_MS);
}

function setUpTheme() {
  const theme = byId("theme", HTMLSelectElement);
  const apply = () => {
    document.documentElement.dataset.theme = theme.value;
    localStorage.setItem("theme", theme.value);
  };
  theme.value = localStorage.getItem("theme") ?? "";
  theme.addEventListener("change", apply);
  apply();
}

/** @type {Record<string, () => void>} */
const SHORTCUTS = {
  "/": () => filters.text.focus(),
  p: () => pause.click(),
  q: () => byId("asking-title", HTMLElement).focus(),
  s: () => byId("sandboxes-title", HTMLElement).focus(),
};

document.addEventListener("keydown", (event) => {
  const isTyping = event.target === filters.text || event.target instanceof HTMLSelectElement;
  if (isTyping && event.key === "Escape" && event.target instanceof HTMLElement)
    event.target.blur();
  const shortcut = SHORTCUTS[event.key];
  if (!shortcut || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  shortcut();
});
for (const filter of Object.values(filters)) filter.addEventListener("input", applyFilters);
pause.addEventListener("click", () => {
  pause.ariaPressed = String(!isPaused());
  if (!isPaused()) void log.restart();
});
byId("older", HTMLButtonElement).addEventListener("click", async () => {
  pause.ariaPressed = "true";
  if (!(await log.showOlder()))
    setText(
      byId("said", HTMLElement),
      "The console holds no older record; weir logs has them all.",
    );
});

setUpTheme();
byId("with-ended", HTMLInputElement).checked = (await getState()).read_only;
await applyFilters();
await keepUpToDate();
