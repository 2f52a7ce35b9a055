// The transcripts that travel in a report, as a source of results.

import { SCAN_PREFIX } from "./list.js";

const PAGE_ROWS = 20;
const MAX_BOUNDS = 10;

/**
 * The values that each field of a scan has taken. Numbers are offered as bounds.
 * @param {Row[]} rows
 * @returns {[string, string[]][]}
 */
function scanChoices(rows) {
  const pairs = rows.flatMap(({ scans }) => Object.entries(scans ?? {}));
  return [...Map.groupBy(pairs, ([field]) => field)].map(([field, own]) => {
    const values = [...new Set(own.map(([, value]) => value))];
    if (typeof values[0] !== "number") return [SCAN_PREFIX + field, values.map(String).sort()];
    const stride = Math.ceil(values.length / MAX_BOUNDS);
    const sorted = values.map(Number).sort((one, other) => one - other);
    const bounds = sorted.filter((_, place) => place % stride === 0);
    const options = [">=", "<="].flatMap((sign) => bounds.map((bound) => sign + bound));
    return [SCAN_PREFIX + field, options];
  });
}

/**
 * @param {ScanValue | undefined} value
 * @param {string} wanted A number may be asked for as in `>=4` or `<=2`.
 */
function scanMatches(value, wanted) {
  if (typeof value !== "number") return value !== undefined && String(value) === wanted;
  if (wanted.startsWith(">=")) return value >= Number(wanted.slice(2));
  return wanted.startsWith("<=") ? value <= Number(wanted.slice(2)) : value === Number(wanted);
}

/**
 * @param {Transcript} transcript
 * @param {string} field
 */
function groupOf({ metadata }, field) {
  const value = metadata[field] ?? "";
  return (typeof value === "string" ? value : JSON.stringify(value)) || "(none)";
}

/** @param {Transcript} transcript */
function searchable({ row, question, options, metadata, messages }) {
  const said = messages.flatMap(({ text, rationale, reasoning, repair, tool_calls }) => [
    text,
    rationale,
    reasoning,
    repair,
    ...(tool_calls ?? []).map(({ result }) => result),
  ]);
  return [row.id, question, ...options, ...Object.values(metadata), ...said]
    .join("\n")
    .toLowerCase();
}

/**
 * @param {Transcript[]} all
 * @param {string | null} field
 * @returns {Menu[]}
 */
function menusOf(all, field) {
  const menu = (/** @type {string} */ name, /** @type {string[]} */ values) => ({
    name,
    options: [...new Set(values)].map((value) => ({ value, label: value.slice(0, 60) })),
  });
  const rows = all.map(({ row }) => row);
  const cells = [...new Map(rows.map(({ cell, swept }) => [String(cell), swept]))];
  const values = field ? all.map((transcript) => groupOf(transcript, field)) : [];
  const choices = [
    menu(
      "method",
      rows.map(({ method }) => method),
    ),
    menu(
      "loses_to",
      rows.map(({ method }) => method),
    ),
    menu(
      "dataset",
      rows.map(({ dataset }) => dataset),
    ),
    { name: "cell", options: cells.map(([value, label]) => ({ value, label })) },
    menu(
      "seed",
      rows.map(({ seed }) => seed),
    ),
  ];
  const metadata = [
    menu(
      "field",
      all.flatMap(({ metadata }) => Object.keys(metadata)),
    ),
    menu("value", values.sort(new Intl.Collator("en", { numeric: true }).compare)),
  ];
  return [
    ...choices.filter(({ options }) => options.length > 1),
    ...metadata.filter(({ options }) => options.length > 0),
    ...scanChoices(rows).map(([name, choices]) => menu(name, choices)),
  ];
}

/**
 * @param {Transcript[]} all
 * @returns {Source}
 */
export function sampleSource(all) {
  const places = new Map(all.map(({ row }, place) => [row.address, place]));
  const at = (/** @type {string} */ address) => all.at(places.get(address) ?? all.length);

  /** @type {Record<string, (transcript: Transcript, value: string, route: URLSearchParams) => unknown>} */
  const filters = {
    method: ({ row }, method) => row.method === method,
    dataset: ({ row }, dataset) => row.dataset === dataset,
    cell: ({ row }, cell) => String(row.cell) === cell,
    seed: ({ row }, seed) => row.seed === seed,
    value: (transcript, value, route) => groupOf(transcript, route.get("field") ?? "") === value,
    text: (transcript, text) => searchable(transcript).includes(text.trim().toLowerCase()),
    loses_to: ({ row }, method) =>
      row.happened.includes("wrong") &&
      at(row.address.split("/").with(2, method).join("/"))?.row.happened.includes("right"),
  };

  return {
    async find(route) {
      const set = [...route].filter(([name]) => Object.hasOwn(filters, name));
      const admitted = all.filter((transcript) =>
        set.every(([name, value]) => filters[name](transcript, value, route)),
      );
      const scans = [...route].filter(([name]) => name.startsWith(SCAN_PREFIX));
      const fitsScans = (/** @type {Row} */ row) =>
        scans.every(([name, wanted]) =>
          scanMatches(row.scans?.[name.slice(SCAN_PREFIX.length)], wanted),
        );
      const rows = admitted.map(({ row }) => row).filter(fitsScans);
      /** @type {Record<string, number>} */
      const events = {};
      for (const event of rows.flatMap((row) => row.happened))
        events[event] = (events[event] ?? 0) + 1;
      const happened = route.get("happened");
      const matches = rows.filter((row) => !happened || row.happened.includes(happened));
      const page = Math.min(
        Number.parseInt(route.get("page") ?? "", 10) || 1,
        Math.ceil(matches.length / PAGE_ROWS),
      );
      const first = Math.max(0, page - 1) * PAGE_ROWS;
      const open = places.get(route.get("result") ?? "") ?? Number.NaN;
      const placeOf = (/** @type {Row} */ row) => places.get(row.address) ?? Number.NaN;
      return {
        rows: matches.slice(first, first + PAGE_ROWS),
        first,
        page_rows: PAGE_ROWS,
        matches: matches.length,
        events,
        menus: menusOf(all, route.get("field")),
        previous: matches.findLast((row) => placeOf(row) < open)?.address ?? null,
        next: matches.find((row) => placeOf(row) > open)?.address ?? null,
        position: matches.findIndex((row) => placeOf(row) === open) + 1 || null,
        pending: 0,
      };
    },
    async transcript(address) {
      const transcript = at(address);
      if (!transcript)
        throw new Error("This page does not have that result. To see all results, run cider view.");
      return transcript;
    },
    alike: async ({ dataset, id }) =>
      all.map(({ row }) => row).filter((row) => row.dataset === dataset && row.id === id),
    otherRuns: async () => [],
  };
}
