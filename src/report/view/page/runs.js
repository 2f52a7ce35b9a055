// The list of runs.

import { box, counted, element, named, words } from "../../document/html/dom.js";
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
 * @property {string | null} headline The best row and the bill.
 */

/** @param {string} run */
export function hashOfRun(run) {
  return hashWith({ run }, new URLSearchParams());
}

/** @param {Run} run */
function runView(run) {
  const { name, status, changed, results, failed, simulated, models, methods, headline } = run;
  const when = new Date(1000 * changed).toLocaleString([], {
    dateStyle: "medium",
    timeStyle: "short",
  });
  const view = element(
    "a",
    { className: "row", href: hashOfRun(name) },
    box("which", words("method", name), words("muted", when)),
    box(
      "asked",
      headline && words("headline", headline),
      words(headline ? "muted" : "", methods.join(", ")),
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
  return named(`run ${name}`, view);
}

/** @param {Run[]} runs */
export function runsView(runs) {
  const none = "There is no run here yet. One that starts will appear.";
  return runs.length ? box("runs", box("rows", ...runs.map(runView))) : element("p", {}, none);
}
