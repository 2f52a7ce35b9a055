// The result that a link names, and the one that stands beside it.

import { besideName } from "./comparison.js";
import { box, complaint, element, named, refill, words } from "./dom.js";
import { correctOf, gradeOf } from "./events.js";
import { go, hashWith, link } from "./route.js";
import { deliberationView, taskView, titleOf } from "./transcript.js";

/** @typedef {import("./comparison.js").Comparison} Comparison */

/** The parameters that belong to an open result, and not to the list. */
export const CLOSED = { result: null, message: null, beside: null, beside_run: null };
/** A message of the second result is named as in `b3`. */
const SECOND = "b";

/**
 * @param {string} label
 * @param {string[][]} options Values and their words.
 * @param {string | null | undefined} chosen
 * @param {(value: string) => import("./route.js").Changes} changes
 */
function chooser(label, options, chosen, changes) {
  const all = options.map(([value, text]) => element("option", { value }, text));
  const menu = element("select", { ariaLabel: label, className: chosen ? "set" : "" }, ...all);
  menu.value = chosen ?? "";
  menu.onchange = () => go({ message: null, ...changes(menu.value) });
  return named(label, menu);
}

/**
 * @param {Row} row
 * @param {Comparison} comparison
 * @param {string | null} run
 */
function comparisonMenus(row, { runs, rows, other }, run) {
  const hasSeeds = rows.some(({ seed }) => seed !== row.seed);
  const option = (/** @type {Row} */ rival) => {
    const seed = hasSeeds ? `, seed ${rival.seed}` : "";
    return [besideName(rival, row), gradeOf(correctOf(rival)).sign + titleOf(rival) + seed];
  };
  const results = [["", "Compare with…"], ...rows.map(option)];
  const places = [["", "in this run"], ...runs.map((name) => [name, `in ${name}`])];
  return [
    rows.length > 0 &&
      chooser("Result beside it", results, other && besideName(other.row, row), (name) => ({
        beside: name,
        beside_run: name && run,
      })),
    runs.length > 0 &&
      chooser("Run beside it", places, run, (name) => ({ beside_run: name, beside: null })),
  ];
}

/**
 * @param {Found} found
 * @param {import("./route.js").Changes} kept What stays as it is from one result to the next.
 */
function stepViews({ previous, next, position, matches }, kept) {
  const step = (/** @type {string} */ text, /** @type {string | null} */ result, key = "") => {
    const view = result
      ? link("button", { ...kept, result, message: null }, text)
      : element("span", { className: "button muted", tabIndex: -1 }, text);
    view.title = `Key: ${key}`;
    return named(text, view);
  };
  const total = matches.toLocaleString("en");
  const place = position ? `${position.toLocaleString("en")} of ${total}` : "not in the list";
  return [step("Previous", previous, "k"), words("muted place", place), step("Next", next, "j")];
}

/**
 * @param {Transcript} transcript
 * @param {Comparison} comparison
 * @param {URLSearchParams} route
 */
export function resultView(transcript, comparison, route) {
  const { other, problem } = comparison;
  const otherRun = route.get("beside_run");
  const namesSeeds = other && other.row.seed !== transcript.row.seed;
  const side = (/** @type {Transcript} */ shown, prefix = "", run = "") => {
    const hrefOf = (/** @type {number | null} */ id) =>
      hashWith({ message: id === null ? null : prefix + id }, route);
    const seed = namesSeeds ? `, seed ${shown.row.seed}` : "";
    return deliberationView(shown, titleOf(shown.row) + seed + (run && ` in ${run}`), hrefOf);
  };
  const first = side(transcript, "", (otherRun && route.get("run")) ?? "");
  const second = other && side(other, SECOND, otherRun ?? "");
  const isAlike = other?.question === transcript.question && other.gold === transcript.gold;
  const steps = box("steps");
  const node = element(
    "div",
    { className: "result", tabIndex: -1 },
    box(
      "controls",
      named("All results", link("button", CLOSED, "← All results")),
      steps,
      ...comparisonMenus(transcript.row, comparison, otherRun),
      words("muted keys", "Keys: j k results, n p messages, Esc back"),
    ),
    taskView(transcript),
    problem && complaint(problem),
    other && !isAlike && box("notice", "The other result has another question or correct answer:"),
    other && !isAlike && taskView(other),
    box(second ? "pair" : "", first.node, second?.node),
  );
  // A link may name the other result by its whole address, which would not follow a step.
  const isAddress = route.get("beside")?.split("/").length !== 3;
  /** @type {import("./route.js").Changes} */
  const kept = other && isAddress ? { beside: besideName(other.row, transcript.row) } : {};
  return {
    node,
    kept,
    /** As links name them, in the order in which they are shown. */
    messages: [...first.order.map(String), ...(second?.order ?? []).map((id) => SECOND + id)],
    /**
     * Gives the card of the chosen message.
     * @param {Found} found
     * @param {string | null} message
     */
    show(found, message) {
      refill(steps, ...stepViews(found, kept));
      const isSecond = message?.startsWith(SECOND);
      const views = [
        first.choose(isSecond ? null : message),
        second?.choose(isSecond && message ? message.slice(SECOND.length) : null),
      ];
      return views.find(Boolean);
    },
  };
}
