// Asks the server for what the link names, and again now and then, since a run may go on or resume.

import { resultsBrowser } from "../../document/html/browser.js";
import { box, complaint, element, fill, named, refill, words } from "../../document/html/dom.js";
import { currentRoute } from "../../document/html/route.js";
import { overviewView, progressView } from "./progress.js";
import { hashOfRun, runsView } from "./runs.js";

const FOLLOW_MS = 1500;
/** How often a run that nothing is working on is looked at. */
const IDLE_MS = 3000;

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

const bar = element("header", { className: "bar" });
const about = box("");
const found = box("");
const results = box("browser");
const runList = box("");
const main = element("main", {});
document.body.append(bar, main);

const showResults = resultsBrowser(results, {
  find: (route) => ask("results", route),
  transcript: (result, run) => ask("result", { run: run ?? openRun(), result }),
  alike: ({ dataset, id, seed }, run) => ask("alike", { run: run ?? openRun(), dataset, id, seed }),
  otherRuns: async () =>
    (await allRuns()).map(({ name }) => name).filter((name) => name !== openRun()),
});

let shownOverview = "";

/** @param {Progress} [progress] */
function showHeading(progress) {
  const run = openRun();
  const isList = !currentRoute().has("result");
  const report = { className: "button", href: `report?${new URLSearchParams({ run })}` };
  document.title = run ? `${run} · cider` : "cider";
  refill(
    bar,
    named("home", element("a", { href: "#" }, element("b", {}, "cider"))),
    run && named("this run", element("a", { href: hashOfRun(run) }, run)),
    words("muted about", progress?.about),
    progress?.has_report && named("report", element("a", report, "Report")),
  );
  refill(
    about,
    progress?.simulated && isList && box("notice", "This run has simulated agents."),
    progress && progressView(progress),
  );
  // Made anew only when it changes, so that it stays open.
  const overview = JSON.stringify(progress?.overview ?? null);
  if (overview !== shownOverview)
    fill(found, progress?.overview && overviewView(progress.overview));
  shownOverview = overview;
  found.hidden = !isList;
}

let visit = 0;
let shownRun = "";

/** Gives the milliseconds after which there may be more to show. */
async function showOnce() {
  const run = openRun();
  if (run !== shownRun || !main.firstChild) {
    showHeading();
    fill(results, element("p", { className: "muted" }, "Opening…"));
    fill(main, ...(run ? [about, found, results] : [element("h1", {}, "Runs"), runList]));
    shownRun = run;
  }
  if (!run) {
    refill(runList, await allRuns().then(runsView, complaint));
    return FOLLOW_MS;
  }
  const own = visit;
  const page = /** @type {Found & Progress | undefined} */ (await showResults());
  if (own !== visit) return 0;
  // Without an answer, what was last said of the run may no longer be true.
  showHeading(page);
  if (page?.pending) return 0;
  return page?.state === "running" ? FOLLOW_MS : IDLE_MS;
}

async function follow() {
  const own = ++visit;
  while (own === visit) {
    const pause = await showOnce();
    if (document.hidden) return;
    await new Promise((resume) => setTimeout(resume, pause));
  }
}

addEventListener("hashchange", follow);
// A hidden tab asks for nothing, and catches up when it is shown.
document.addEventListener("visibilitychange", () => document.hidden || follow());
follow();
