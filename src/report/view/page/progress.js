// Says how far a run has come, and what it found.

import { box, counted, element } from "../../document/html/dom.js";

/**
 * Empty for a run that ended well.
 * @param {Progress} progress
 */
function progressInWords({ state, done, failed, planned, may_stop_early, is_published }) {
  const total = (may_stop_early ? "at most " : "") + counted(planned, "result");
  const failures = failed ? `, and ${failed} failed` : "";
  const count = `${done.toLocaleString("en")} of ${total} are done${failures}.`;
  const resume = "Run the same command again to resume it.";
  switch (state) {
    case "finished":
      return failed ? `Incomplete: ${count} ${resume}` : "";
    case "stopped":
      if (is_published && !failed) return "A later attempt stopped. These results are from before.";
      return `Stopped: nothing is working on this run. ${count} ${resume}`;
    case "unfinished":
      return `Unfinished: ${count} This file system cannot tell whether the run is alive.`;
    default:
      if (is_published && !failed) return "Running again. These are the results from before.";
      if (is_published) return `Running again, to retry what failed: ${count}`;
      if (done === planned) return `Running: ${count} The report is not written yet.`;
      return `Running: ${count} New ones appear as they end.`;
  }
}

/** @param {Progress} progress */
export function progressView(progress) {
  const text = progressInWords(progress);
  const bar = element("progress", { max: progress.planned, value: progress.done });
  const className = progress.state === "running" ? "controls" : "notice";
  const isGoing = progress.state === "running";
  return text && element("div", { className, role: "status" }, isGoing && bar, text);
}

/** @param {NonNullable<Progress["overview"]>} overview */
export function overviewView({ headline, parts }) {
  const entries = parts.flatMap(([heading, sentences]) => [
    element("dt", {}, heading),
    element("dd", {}, ...sentences.map((sentence) => element("p", {}, sentence))),
  ]);
  const sentences = box("", element("dl", {}, ...entries));
  return element("details", { className: "overview" }, element("summary", {}, headline), sentences);
}
