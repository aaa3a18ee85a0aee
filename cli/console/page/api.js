import { byId } from "./dom.js";

/**
 * @typedef {{key: string, place: string, amount: number, used: number, text: string}} Budget
 * @typedef {{key: string, name: string, image: string, user: string, state: string, detail: string,
 *   report_only: boolean, allowed: number, refused: number, alerts: number, sent: string,
 *   received: string, budgets: Budget[]}} Sandbox
 * @typedef {{id: string, sandbox: string, request: string, rule: string, warnings: string[],
 *   any_path_rule: string | null, may_be_once: boolean, count: number, waiting: number}} Question
 * @typedef {{read_only: boolean, machine: string, problem: string, records: number,
 *   sandboxes: Sandbox[], questions: Question[]}} State
 * @typedef {{number: number, time: string, sandbox: string, verdict: string, what: string,
 *   outcome: string, rule: string, alert: string, package: string}} Row
 * @typedef {{newest: number, has_more: boolean, rows: Row[]}} Page
 */

/**
 * The address is relative, so it has the token.
 * @param {string} path
 * @param {Record<string, string>} parameters
 * @param {string} method
 */
async function call(path, parameters, method = "GET") {
  const response = await fetch(`${path}?${new URLSearchParams(parameters)}`, { method });
  if (response.headers.get("content-type") !== "application/json")
    throw new Error(await response.text());
  return response.json();
}

/** @returns {Promise<State>} */
export const getState = () => call("state", {});

/**
 * @param {Record<string, string>} query
 * @returns {Promise<Page>}
 */
export const getRecords = (query) => call("records", query);

/**
 * Carries an action out, and says what came of it.
 * @param {string} action
 * @param {Record<string, string>} parameters
 */
export async function act(action, parameters) {
  /** @type {{outcome?: string, caveat?: string, error?: string}} */
  const reply = await call(action, parameters, "POST").catch(() => ({
    error: "weir console does not answer",
  }));
  const said = byId("said", HTMLElement);
  said.textContent = said.title = [reply.error, reply.outcome, reply.caveat]
    .filter(Boolean)
    .join("; ");
  said.className = reply.error || reply.caveat ? "denied" : "";
}
