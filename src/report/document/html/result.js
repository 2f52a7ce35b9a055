// The result that a link names, and the one that stands beside it.

import { box, complaint, element, fill, words } from "./dom.js";
import { correctOf, gradeOf } from "./events.js";
import { go, hashWith, link } from "./route.js";
import { deliberationView, taskView, titleOf } from "./transcript.js";

/** The parameters that belong to an open result, and not to the list. */
export const CLOSED = { result: null, message: null, beside: null, beside_run: null };

/**
 * @param {string} label
 * @param {string} none
 * @param {[string, string][]} options Values and their words.
 * @param {string | null} chosen
 * @param {(value: string) => import("./route.js").Changes} changes
 */
function chooser(label, none, options, chosen, changes) {
  const all = [["", none], ...options].map(([value, text]) => element("option", { value }, text));
  const menu = element("select", { ariaLabel: label, className: chosen ? "set" : "" }, ...all);
  menu.value = chosen ?? "";
  menu.onchange = () => go({ message: null, ...changes(menu.value) });
  return menu;
}

/**
 * Among the results on a task, the one most like that at `address`.
 * @param {Row[]} rows
 * @param {string} address
 */
function counterpart(rows, address) {
  const likeness = (/** @type {Row} */ row) => {
    const [own, wanted] = [row.address.split("/"), address.split("/")];
    const [cell, seed, method] = [0, 1, 2].map((part) => Number(own[part] === wanted[part]));
    return 4 * method + 2 * cell + seed;
  };
  return rows.toSorted((one, other) => likeness(other) - likeness(one)).at(0);
}

/**
 * What can stand beside a result, and what does.
 * @param {Source} source
 * @param {Row} row
 * @param {URLSearchParams} route
 */
async function comparison(source, row, route) {
  const run = route.get("beside_run");
  const runs = await source.otherRuns();
  const named = runs.map((name) => /** @type {[string, string]} */ ([name, `in ${name}`]));
  const runMenu =
    runs.length > 0 &&
    chooser("Run beside it", "in this run", named, run, (name) => ({
      beside_run: name,
      beside: null,
    }));
  try {
    const all = await source.alike(row, run);
    const rows = all.filter((other) => run || other.address !== row.address);
    const wanted = route.get("beside") ?? (run && row.address);
    const other = wanted ? counterpart(rows, wanted) : undefined;
    if (wanted && !other) throw new Error(`${run ?? "This run"} has no other result on this task.`);
    const hasSeeds = rows.some(({ seed }) => seed !== row.seed);
    const option = (/** @type {Row} */ it) => {
      const title =
        gradeOf(correctOf(it)).sign + titleOf(it) + (hasSeeds ? `, seed ${it.seed}` : "");
      return /** @type {[string, string]} */ ([it.address, title]);
    };
    const menu = chooser(
      "Result beside it",
      "Compare with…",
      rows.map(option),
      other?.address ?? null,
      (address) => ({ beside: address, beside_run: address && run }),
    );
    const transcript = other && (await source.transcript(other.address, run));
    return { menus: [rows.length > 0 && menu, runMenu], transcript };
  } catch (error) {
    return { menus: [runMenu], error };
  }
}

/**
 * @param {Source} source
 * @param {string} address
 * @param {URLSearchParams} route
 */
export async function resultView(source, address, route) {
  const transcript = await source.transcript(address, null);
  const { menus, transcript: other, error } = await comparison(source, transcript.row, route);
  const otherRun = route.get("beside_run");
  // A message of the second result is named as in `b3`.
  const side = (/** @type {Transcript} */ shown, prefix = "", run = "") => {
    const hrefOf = (/** @type {number | null} */ id) =>
      hashWith({ message: id === null ? null : prefix + id }, route);
    return deliberationView(shown, titleOf(shown.row) + (run && ` in ${run}`), hrefOf);
  };
  const first = side(transcript, "", (otherRun && route.get("run")) ?? "");
  const second = other && side(other, "b", otherRun ?? "");
  const isAlike = other?.question === transcript.question && other.gold === transcript.gold;
  const steps = box("steps");
  const node = box(
    "result",
    box("controls", link("button", CLOSED, "← All results"), steps, ...menus),
    taskView(transcript),
    error !== undefined && complaint(error),
    other && !isAlike && box("notice", "The other run has another question or gold under this id:"),
    other && !isAlike && taskView(other),
    box(second ? "pair" : "", first.node, second?.node),
  );
  return {
    node,
    /**
     * @param {Found} found
     * @param {string | null} message
     */
    show(found, message) {
      const step = (/** @type {string} */ text, /** @type {string | null} */ result, key = "") =>
        result
          ? Object.assign(link("button", { result, message: null }, text), { title: `Key: ${key}` })
          : words("button muted", text);
      fill(steps, step("Previous", found.previous, "k"), step("Next", found.next, "j"));
      const isSecond = message?.startsWith("b");
      const views = [
        first.choose(isSecond ? null : message),
        second?.choose(isSecond && message ? message.slice(1) : null),
      ];
      return views.find(Boolean);
    },
  };
}
