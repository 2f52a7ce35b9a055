// Chooses the result that stands beside the open one.
//
// A link names it as CELL/SEED/METHOD, with `*` for each part that is the open result's own. So the
// pair stays matched as the reader steps from one result to the next.

import { titleOf } from "./transcript.js";

const OWN = "*";
const [CELL, SEED, METHOD] = [0, 1, 2];

/** @param {Row} row */
function partsOf(row) {
  return row.address.split("/", 3);
}

/**
 * Whether two results agree in one part. Another run may number its cells differently.
 * @param {Row} one
 * @param {Row} other
 * @param {number} part
 */
function agree(one, other, part) {
  return part === CELL ? one.swept === other.swept : partsOf(one)[part] === partsOf(other)[part];
}

/**
 * How a link names `other` beside `row`.
 * @param {Row} other
 * @param {Row} row
 */
export function besideName(other, row) {
  const parts = partsOf(other).map((own, part) => (agree(other, row, part) ? OWN : own));
  return parts.join("/");
}

/**
 * @param {Row[]} rows Those on the same task.
 * @param {Row} row The open result.
 * @param {string} name
 */
function counterpart(rows, row, name) {
  const wanted = name.split("/");
  const fits = (/** @type {Row} */ other, /** @type {number} */ part) =>
    wanted[part] === OWN ? agree(other, row, part) : partsOf(other)[part] === wanted[part];
  return rows.find((other) => [CELL, SEED, METHOD].every((part) => fits(other, part)));
}

/**
 * @param {Row} row
 * @param {string} name
 * @param {string | null} run
 */
function absence(row, name, run) {
  const [cell, seed, method] = name.split("/");
  const title = titleOf({
    ...row,
    method: method === OWN ? row.method : method,
    swept: cell === OWN ? row.swept : `cell ${cell}`,
  });
  const result = `${title} under seed ${seed === OWN ? row.seed : seed}`;
  return `${run ?? "This run"} has no result of ${result} on this task.`;
}

/**
 * @typedef {object} Comparison
 * @property {string[]} runs The other runs.
 * @property {Row[]} rows What can stand beside the result.
 * @property {Transcript} [other] What does.
 * @property {string} [problem] Why nothing does, though the link asks for it.
 */

/**
 * @param {Source} source
 * @param {Row} row
 * @param {URLSearchParams} route
 * @returns {Promise<Comparison>}
 */
export async function loadComparison(source, row, route) {
  const run = route.get("beside_run");
  const runs = await source.otherRuns();
  try {
    const all = await source.alike(row, run);
    const rows = all.filter((other) => run || other.address !== row.address);
    const name = route.get("beside") ?? (run && `${OWN}/${OWN}/${OWN}`);
    if (!name) return { runs, rows };
    const found = counterpart(all, row, name);
    if (!found) return { runs, rows, problem: absence(row, name, run) };
    if (!rows.includes(found))
      return { runs, rows, problem: "This is the result that the others are compared with." };
    return { runs, rows, other: await source.transcript(found.address, run) };
  } catch (error) {
    return { runs, rows: [], problem: error instanceof Error ? error.message : String(error) };
  }
}
