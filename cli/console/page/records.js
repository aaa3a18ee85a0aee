import { getRecords } from "./api.js";
import { make } from "./dom.js";

/** @typedef {import("./api.js").Row} Row */

// However fast records come, an update makes at most one page of rows.
const PAGE_SIZE = 200;

/** A table of the newest records that fit a filter. */
export class RecordTable {
  #body;
  #cellsOf;
  /** @type {Record<string, string>} */
  #filter = {};
  #newest = 0;
  #oldest = 0;
  // A reply to an earlier filter is dropped.
  #generation = 0;

  /**
   * @param {HTMLElement} body
   * @param {(row: Row) => HTMLElement[]} cellsOf
   */
  constructor(body, cellsOf) {
    this.#body = body;
    this.#cellsOf = cellsOf;
  }

  /** @param {Record<string, string>} filter */
  async restart(filter = this.#filter) {
    this.#filter = filter;
    this.#newest = 0;
    await this.update();
  }

  async update() {
    const generation = ++this.#generation;
    const page = await getRecords({ ...this.#filter, after: String(this.#newest) });
    if (generation !== this.#generation) return;
    if (this.#newest === 0) this.#body.replaceChildren();
    this.#newest = page.newest;
    this.#show(page.rows);
  }

  /** False if there is none. */
  async showOlder() {
    const generation = ++this.#generation;
    const page = await getRecords({ ...this.#filter, before: String(this.#oldest) });
    if (generation !== this.#generation || page.rows.length === 0) return false;
    this.#body.replaceChildren();
    this.#show(page.rows);
    return true;
  }

  /** @param {Row[]} rows */
  #show(rows) {
    const made = rows.map((row) => {
      const element = make("tr", "", ...this.#cellsOf(row));
      element.dataset.number = String(row.number);
      return element;
    });
    this.#body.prepend(...made);
    while (this.#body.childElementCount > PAGE_SIZE) this.#body.lastElementChild?.remove();
    const last = this.#body.lastElementChild;
    this.#oldest = last instanceof HTMLElement ? Number(last.dataset.number) : 0;
  }
}

const CLOCK = new Intl.DateTimeFormat("en", { timeStyle: "medium", hourCycle: "h23" });
const CALENDAR = new Intl.DateTimeFormat("en", { month: "short", day: "numeric" });

/** @param {Row} row */
function timeCell(row) {
  const time = new Date(row.time);
  const text = Number.isNaN(time.getTime())
    ? "-"
    : `${CALENDAR.format(time)} ${CLOCK.format(time)}`;
  const cell = make("td", "time", text);
  cell.title = row.time;
  return cell;
}

/** @param {Row} row */
export const logCells = (row) => [
  timeCell(row),
  make("td", "", row.sandbox),
  make("td", row.verdict, row.verdict),
  make("td", "", make("code", "", row.what)),
  make("td", "", row.outcome, ...(row.alert ? [make("div", "alert", `Alert: ${row.alert}`)] : [])),
  Object.assign(make("td", "faint clipped", row.rule), { title: row.rule }),
];

/** @param {Row} row */
export const alertCells = (row) => [
  timeCell(row),
  make("td", "", row.sandbox),
  make("td", "alert", `${row.alert}: ${row.verdict === "denied" ? "blocked" : "passed"}`),
  make("td", "", make("code", "", row.what)),
];

/** @param {Row} row */
export const packageCells = (row) => [
  make("td", "", make("code", "", row.package)),
  make("td", "", row.sandbox),
  row.verdict === "denied" ? make("td", "denied", row.outcome) : make("td", "faint", "fetched"),
];
