// Asks the server for what the link names, and again while a run is going.

import { resultsBrowser } from "../../document/html/browser.js";
import { box, complaint, element, fill, words } from "../../document/html/dom.js";
import { currentRoute } from "../../document/html/route.js";
import { hashOfRun, runsView } from "./runs.js";

/**
 * @typedef {object} Progress
 * @property {number} ended
 * @property {number} planned
 * @property {boolean} under_way
 * @property {boolean} simulated
 * @property {boolean} has_report
 * @property {string} about
 */

const FOLLOW_MS = 1500;

/**
 * @param {string} path
 * @param {URLSearchParams | Record<string, string>} parameters
 */
async function ask(path, parameters = {}) {
  const response = await fetch(`api/${path}?${new URLSearchParams(parameters)}`).catch(() => {
    throw new Error("The viewer has stopped. Start `cider view` again.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

const openRun = () => currentRoute().get("run") ?? "";
/** @returns {Promise<import("./runs.js").Run[]>} */
const allRuns = () => ask("runs");

const [bar, about, results] = [element("header", { className: "bar" }), box(""), box("browser")];
const main = element("main", {});
document.body.append(bar, main);

const showResults = resultsBrowser(results, {
  find: (route) => ask("results", route),
  transcript: (result, run) => ask("result", { run: run ?? openRun(), result }),
  alike: ({ dataset, id }, run) => ask("alike", { run: run ?? openRun(), dataset, id }),
  otherRuns: async () =>
    (await allRuns()).map(({ name }) => name).filter((name) => name !== openRun()),
});

/** @param {Progress} [progress] */
function showHeading(progress) {
  const run = openRun();
  const report = { className: "button", href: `report?${new URLSearchParams({ run })}` };
  document.title = run ? `${run} · cider` : "cider";
  fill(
    bar,
    element("a", { href: "#" }, element("b", {}, "cider")),
    run && element("a", { href: hashOfRun(run) }, run),
    words("muted about", progress?.about),
    progress?.has_report && element("a", report, "Report"),
  );
  fill(
    about,
    progress?.simulated &&
      !currentRoute().has("result") &&
      box("notice", "This run has simulated agents."),
    progress?.under_way &&
      box(
        "controls",
        element("progress", { max: progress.planned, value: progress.ended }),
        `Unfinished: ${progress.ended} of ${progress.planned} results. New ones appear as they end.`,
      ),
  );
}

let visit = 0;
let shownRun = "";
let shownRuns = "";

/** Gives the milliseconds after which there may be more to show. */
async function showOnce() {
  const run = openRun();
  if (run !== shownRun || !main.firstChild) {
    showHeading();
    fill(results, element("p", { className: "muted" }, "Opening…"));
    fill(main, run && about, run && results);
    [shownRun, shownRuns] = [run, ""];
  }
  if (run) {
    const found = /** @type {Found & Progress | undefined} */ (await showResults());
    if (!found) return FOLLOW_MS;
    showHeading(found);
    if (found.pending) return 0;
    return found.under_way ? FOLLOW_MS : undefined;
  }
  const view = await allRuns().then(runsView, complaint);
  if (!openRun() && view.textContent !== shownRuns) {
    fill(main, element("h1", {}, "Runs"), view);
    shownRuns = view.textContent;
  }
  return FOLLOW_MS;
}

async function follow() {
  const own = ++visit;
  while (own === visit) {
    const pause = await showOnce();
    if (pause === undefined) return;
    await new Promise((resume) => setTimeout(resume, pause));
  }
}

addEventListener("hashchange", follow);
follow();
