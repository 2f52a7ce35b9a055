// The list of runs.

import { box, counted, element, words } from "../../document/html/dom.js";
import { hashWith } from "../../document/html/route.js";

/**
 * @typedef {object} Run
 * @property {string} name
 * @property {string} status
 * @property {number} changed Seconds since 1970.
 * @property {number | null} results
 * @property {number | null} failed
 * @property {boolean} simulated
 * @property {string[]} models
 * @property {string[]} methods
 */

/** @param {string} run */
export function hashOfRun(run) {
  return hashWith({ run }, new URLSearchParams());
}

/** @param {Run} run */
function runView({ name, status, changed, results, failed, simulated, models, methods }) {
  const when = new Date(1000 * changed).toLocaleString([], {
    dateStyle: "medium",
    timeStyle: "short",
  });
  return element(
    "a",
    { className: "row", href: hashOfRun(name) },
    box("which", words("method", name), words("muted", when)),
    box(
      "asked",
      words("", methods.join(", ")),
      box(
        "read",
        status !== "complete" && words("tag", status),
        simulated && words("tag simulated", "simulated"),
        words("muted", models.join(", ")),
      ),
    ),
    box(
      "said",
      typeof results === "number" && counted(results, "result"),
      Boolean(failed) && words("tag failed", `${failed} failed`),
    ),
  );
}

/** @param {Run[]} runs */
export function runsView(runs) {
  const none = "There is no run here yet. One that starts will appear.";
  return runs.length ? box("runs", box("rows", ...runs.map(runView))) : element("p", {}, none);
}
