// The filters, and the results that they let through.

import { box, counted, element, named, refill, words } from "./dom.js";
import { decisionBadge, dots, MEANINGS, spaced, tags } from "./events.js";
import { currentRoute, go, hashWith, link } from "./route.js";

const TYPING_PAUSE_MS = 250;
/** Stands before `SCAN.FIELD` in the name of a link's parameter. */
export const SCAN_PREFIX = "scan.";

/** @type {Record<string, {label: string, any: string}>} */
const MENU_WORDS = {
  loses_to: { label: "loses to", any: "loses to…" },
  field: { label: "metadata", any: "by metadata…" },
};

/** @param {string} name */
function wordsOfMenu(name) {
  if (name.startsWith(SCAN_PREFIX)) {
    const field = name.slice(SCAN_PREFIX.length);
    return { label: field, any: `by ${field}…`, prefix: `${field}: ` };
  }
  const { label, any } = MENU_WORDS[name] ?? { label: name, any: `every ${name}` };
  return { label, any, prefix: name === "loses_to" || name === "seed" ? `${label} ` : "" };
}

/**
 * @param {Menu} menu
 * @param {string} chosen
 */
function menuView({ name, options }, chosen) {
  const { label, any, prefix } = wordsOfMenu(name);
  const isListed = !chosen || options.some(({ value }) => value === chosen);
  const all = isListed ? options : [...options, { value: chosen, label: chosen }];
  const menu = element(
    "select",
    { name, ariaLabel: label, className: chosen ? "set" : "" },
    element("option", { value: "" }, any),
    ...all.map(({ value, label }) =>
      element("option", { value, defaultSelected: value === chosen }, prefix + label),
    ),
  );
  const dependent = name === "field" && { value: null };
  menu.onchange = () => go({ [name]: menu.value, page: null, ...dependent });
  return named(`menu ${name}`, menu);
}

/**
 * @param {Record<string, number>} counts
 * @param {string | null} chosen
 */
function eventChips(counts, chosen) {
  const events = Object.keys(MEANINGS).filter((event) => counts[event] || event === chosen);
  return events.map((event) => {
    const changes = { happened: event === chosen ? null : event, page: null };
    const count = element("b", {}, (counts[event] ?? 0).toLocaleString("en"));
    const chip = link(event === chosen ? "chip set" : "chip", changes, spaced(event), " ", count);
    chip.title = MEANINGS[event];
    return named(`chip ${event}`, chip);
  });
}

/**
 * @param {Row} row
 * @param {boolean} namesSeed
 */
function rowView(row, namesSeed) {
  const flags = Object.entries(row.scans ?? {}).filter(([, value]) => value === true);
  const view = link(
    "row",
    { result: row.address },
    box(
      "which",
      words("method", row.method),
      row.swept && words("swept", row.swept),
      words("muted", row.id, namesSeed && ` · seed ${row.seed}`),
    ),
    box(
      "asked",
      words("", row.question),
      box(
        "read",
        dots(row.course),
        ...tags(row.happened),
        ...flags.map(([field]) => words("tag", field)),
      ),
    ),
    box("said", decisionBadge(row), row.gold !== null && words("muted", `gold ${row.gold}`)),
  );
  return named(`row ${row.address}`, view);
}

/** @param {Found} found */
function pagerView({ rows, first, page_rows, matches, pending }) {
  const [page, last] = [first / page_rows + 1, first + rows.length];
  const range = `${first + 1}–${last} of ${matches.toLocaleString("en")}`;
  const rest = pending ? `; ${counted(pending, "result")} still to be searched` : "";
  return [
    words("muted", (matches ? range : "No result matches") + rest),
    first > 0 && named("previous page", link("button", { page: String(page - 1) }, "Previous")),
    last < matches && named("next page", link("button", { page: String(page + 1) }, "Next")),
  ];
}

export function listView() {
  const search = element("input", {
    type: "search",
    placeholder: "Search tasks and replies",
    ariaLabel: "Search",
    maxLength: 500,
  });
  let typing = 0;
  search.oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(() => {
      // One search is one step back, however often the typist paused.
      const hash = hashWith({ text: search.value.trim(), page: null });
      if (currentRoute().has("text")) location.replace(location.href.split("#")[0] + hash);
      else location.hash = hash;
      typing = 0;
    }, TYPING_PAUSE_MS);
  };
  const [menus, chips, rows] = [box("menus"), box("controls"), box("rows")];
  const pager = element("div", { className: "controls pager", ariaLive: "polite" });
  return {
    node: box("", box("controls", menus, named("search", search)), chips, rows, pager),
    /**
     * @param {Found} found
     * @param {URLSearchParams} route
     */
    show(found, route) {
      const text = route.get("text") ?? "";
      // A space that was just typed must stay, though it is not searched for.
      if (!typing && search.value.trim() !== text) search.value = text;
      refill(menus, ...found.menus.map((menu) => menuView(menu, route.get(menu.name) ?? "")));
      const hasSeeds = found.menus.some(({ name }) => name === "seed");
      refill(chips, ...eventChips(found.events, route.get("happened")));
      refill(rows, ...found.rows.map((row) => rowView(row, hasSeeds)));
      refill(pager, ...pagerView(found));
    },
  };
}
