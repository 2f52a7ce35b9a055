// Sorts a report's tables, chooses the cell that its plots show, and opens its transcripts.

import { resultsBrowser } from "./browser.js";
import { box, element } from "./dom.js";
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

/** @param {HTMLElement} section */
function chooseCell(section) {
  const plots = [...section.querySelectorAll("figure")].filter((plot) => plot.dataset.cell);
  const cells = [...new Set(plots.map((plot) => plot.dataset.cell ?? ""))];
  if (cells.length < 2) return;
  const options = cells.map((value) => element("option", { value }, value));
  const menu = element(
    "select",
    { ariaLabel: "Cell shown" },
    ...options,
    element("option", { value: "" }, "every cell"),
  );
  const show = () => {
    for (const plot of plots) plot.hidden = menu.value !== "" && plot.dataset.cell !== menu.value;
  };
  menu.onchange = show;
  plots[0].before(box("controls", `Plots of ${cells.length} cells:`, menu));
  show();
}

/** @param {HTMLElement} root */
async function openTranscripts(root) {
  const show = resultsBrowser(root, sampleSource(JSON.parse(root.firstChild?.textContent ?? "[]")));
  // Any other link names a section, to which the browser scrolls by itself.
  const isRoute = () => location.hash.includes("=");
  addEventListener("hashchange", () => show(isRoute()));
  await show(isRoute());
  if (isRoute() && !location.hash.includes("result=")) root.scrollIntoView();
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
for (const section of document.querySelectorAll("section")) chooseCell(section);
const transcripts = document.querySelector(".browser");
if (transcripts instanceof HTMLElement) openTranscripts(transcripts);
