// Sorts a report's tables, chooses the cell that its plots show, and opens its transcripts.

import { resultsBrowser } from "./browser.js";
import { cellChooser } from "./cells.js";
import { element } from "./dom.js";
import { currentRoute } from "./route.js";
import { sampleSource } from "./sample.js";

/** @param {HTMLTableCellElement} header */
function sortBy(header) {
  const body = header.closest("table")?.tBodies[0];
  if (!body) return;
  const isFigure = header.classList.contains("number");
  const previous = header.getAttribute("aria-sort");
  const ascending = previous ? previous === "descending" : !isFigure;
  for (const other of header.parentElement?.children ?? []) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", ascending ? "ascending" : "descending");
  const keyed = [...body.rows].map((row) => {
    const cell = row.cells[header.cellIndex];
    return { row, key: (isFigure ? cell.dataset.value : cell.textContent) ?? "" };
  });
  // Swept values are text, though most are numbers.
  const isNumeric = keyed.every(({ key }) => !Number.isNaN(Number(key)));
  const collator = new Intl.Collator("en", { numeric: true });
  keyed.sort(({ key: one }, { key: other }) => {
    if (!one || !other) return Number(!one) - Number(!other); // Empty cells go last either way.
    const order = isNumeric ? Number(one) - Number(other) : collator.compare(one, other);
    return ascending ? order : -order;
  });
  body.append(...keyed.map(({ row }) => row));
}

/**
 * Says so over a table while it is wider than its box.
 * @param {Element} frame
 */
function hintAtScrolling(frame) {
  const hint = element("p", { className: "muted sideways" }, "The table scrolls sideways →");
  frame.before(hint);
  const update = () => {
    hint.hidden = frame.scrollWidth <= frame.clientWidth + 1;
  };
  new ResizeObserver(update).observe(frame);
  update();
}

/** Shows what the link asks for, now and whenever it changes. */
async function followLink() {
  const showCell = cellChooser();
  const root = document.querySelector(".browser");
  const sample = sampleSource(JSON.parse(root?.firstChild?.textContent ?? "[]"));
  const showResults = root instanceof HTMLElement ? resultsBrowser(root, sample) : undefined;

  async function show(isOpening = false) {
    const route = currentRoute();
    const section = document.getElementById(route.get("section") ?? "");
    // A link without `=` names a section, to which the browser scrolls by itself.
    const isAboutResults = !section && [...route.keys()].some((name) => name !== "plots");
    const menu = document.activeElement instanceof HTMLSelectElement && document.activeElement;
    const menuTop = menu ? menu.getBoundingClientRect().top : 0;
    showCell();
    // Plots above a menu may change in height, which must not move it from under the pointer.
    if (menu && section) scrollBy(0, menu.getBoundingClientRect().top - menuTop);
    else section?.scrollIntoView();
    await showResults?.(isAboutResults);
    if (isOpening && isAboutResults && !route.has("result")) root?.scrollIntoView();
  }
  addEventListener("hashchange", () => show());
  await show(true);
}

// In a notebook's frame, a link such as `#claims` would lead to the notebook's own address.
addEventListener("click", (event) => {
  const href = event.target instanceof Element && event.target.closest("a")?.getAttribute("href");
  if (location.protocol !== "about:" || !href || !href.startsWith("#")) return;
  event.preventDefault();
  location.hash = href;
});
for (const header of document.querySelectorAll("th")) header.onclick = () => sortBy(header);
// In a narrow column, a name breaks after its underscores.
for (const cell of document.querySelectorAll("td:first-child, td:first-child > b")) {
  if (cell.children.length > 0) continue;
  const parts = cell.textContent.split(/(?<=_)/);
  cell.replaceChildren(...parts.flatMap((part) => [part, element("wbr", {})]));
}
for (const frame of document.querySelectorAll(".scroll")) hintAtScrolling(frame);
followLink();
