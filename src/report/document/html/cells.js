// Chooses the cell of a sweep that a report's plots show. There is one choice, which is in the link.

import { box, element } from "./dom.js";
import { currentRoute, go, hashWith } from "./route.js";

const EVERY_CELL = "all";

/** Puts a menu over the plots of each section. Gives what follows the link. */
export function cellChooser() {
  const plots = [...document.querySelectorAll("figure")].filter((plot) => plot.dataset.cell);
  const labels = new Map(plots.map(({ dataset }) => [dataset.cell ?? "", dataset.swept ?? ""]));
  if (labels.size < 2) return () => {};
  const [firstCell] = labels.keys();

  const bySection = Map.groupBy(plots, (plot) => plot.closest("section")?.id ?? "");
  const sections = [...bySection].map(([section, own]) => {
    const choices = [...labels, [EVERY_CELL, "every cell"]];
    const options = choices.map(([value, label]) => element("option", { value }, label));
    const menu = element("select", { ariaLabel: "Cell shown" }, ...options);
    menu.onchange = () => go({ plots: menu.value, section });
    const none = element("span", { className: "muted" }, "This cell has no plot here.");
    own[0].before(box("controls", `Plots of ${labels.size} cells:`, menu, none));
    return { menu, none, own };
  });
  const contents = [...document.querySelectorAll("nav a")].map((anchor) => ({
    anchor,
    section: anchor.getAttribute("href")?.slice(1) ?? "",
  }));

  return () => {
    const linked = currentRoute().get("plots");
    const cell = linked && (labels.has(linked) || linked === EVERY_CELL) ? linked : firstCell;
    for (const { menu, none, own } of sections) {
      menu.value = cell;
      for (const plot of own) plot.hidden = cell !== EVERY_CELL && plot.dataset.cell !== cell;
      none.hidden = own.some((plot) => !plot.hidden);
    }
    // The contents must not lose the choice.
    for (const { anchor, section } of contents) {
      const keeping = hashWith({ plots: linked, section }, new URLSearchParams());
      anchor.setAttribute("href", linked ? keeping : `#${section}`);
    }
  };
}
