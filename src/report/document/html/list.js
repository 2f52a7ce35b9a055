// The filters, and the results that they let through.

import { box, counted, element, fill, words } from "./dom.js";
import { decisionBadge, dots, MEANINGS, spaced, tags } from "./events.js";
import { currentRoute, go, hashWith, link } from "./route.js";
import { titleOf } from "./transcript.js";

const TYPING_PAUSE_MS = 250;

/** @type {Record<string, {label: string, any: string}>} */
const MENU_WORDS = {
  loses_to: { label: "loses to", any: "loses to…" },
  field: { label: "metadata", any: "by metadata…" },
};

/**
 * @param {Menu} menu
 * @param {string} chosen
 */
function menuView({ name, options }, chosen) {
  const { label, any } = MENU_WORDS[name] ?? { label: name, any: `every ${name}` };
  const prefix = name === "loses_to" || name === "seed" ? `${label} ` : "";
  const isListed = !chosen || options.some(({ value }) => value === chosen);
  const all = isListed ? options : [...options, { value: chosen, label: chosen }];
  const menu = element(
    "select",
    { name, ariaLabel: label, className: chosen ? "set" : "" },
    element("option", { value: "" }, any),
    ...all.map(({ value, label }) => element("option", { value }, prefix + label)),
  );
  menu.value = chosen;
  const dependent = name === "field" && { value: null };
  menu.onchange = () => go({ [name]: menu.value, page: null, ...dependent });
  return menu;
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
    return chip;
  });
}

/**
 * @param {Row} row
 * @param {boolean} namesSeed
 */
function rowView(row, namesSeed) {
  return link(
    "row",
    { result: row.address },
    box(
      "which",
      words("method", titleOf(row)),
      words("muted", row.id, namesSeed && ` · seed ${row.seed}`),
    ),
    box("asked", words("", row.question), box("read", dots(row.course), ...tags(row.happened))),
    box("said", decisionBadge(row), row.gold !== null && words("muted", `gold ${row.gold}`)),
  );
}

/** @param {Found} found */
function pagerView({ rows, first, page_rows, matches, pending }) {
  const [page, last] = [first / page_rows + 1, first + rows.length];
  const range = `${first + 1}–${last} of ${matches.toLocaleString("en")}`;
  const rest = pending ? `; ${counted(pending, "result")} still to be searched` : "";
  return [
    words("muted", (matches ? range : "No result matches") + rest),
    first > 0 && link("button", { page: String(page - 1) }, "Previous"),
    last < matches && link("button", { page: String(page + 1) }, "Next"),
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
      const hash = hashWith({ text: search.value, page: null });
      if (currentRoute().has("text")) location.replace(location.href.split("#")[0] + hash);
      else location.hash = hash;
      typing = 0;
    }, TYPING_PAUSE_MS);
  };
  const [menus, chips, rows] = [box("menus"), box("controls"), box("rows")];
  const pager = element("div", { className: "controls pager", ariaLive: "polite" });
  let menusShown = "";
  return {
    node: box("", box("controls", menus, search), chips, rows, pager),
    /**
     * @param {Found} found
     * @param {URLSearchParams} route
     */
    show(found, route) {
      if (!typing) search.value = route.get("text") ?? "";
      const chosen = found.menus.map(({ name }) => route.get(name) ?? "");
      // A run that is being followed must not close a menu that is open.
      const state = JSON.stringify([found.menus, chosen]);
      if (state !== menusShown) {
        const focused = menus.querySelector("select:focus")?.getAttribute("name");
        const views = found.menus.map((menu, place) => menuView(menu, chosen[place]));
        fill(menus, ...views);
        views.find((view) => view.name === focused)?.focus();
        menusShown = state;
      }
      const hasSeeds = found.menus.some(({ name }) => name === "seed");
      fill(chips, ...eventChips(found.events, route.get("happened")));
      fill(rows, ...found.rows.map((row) => rowView(row, hasSeeds)));
      fill(pager, ...pagerView(found));
    },
  };
}
