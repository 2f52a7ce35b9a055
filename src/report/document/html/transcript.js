// A result whole: its task, its rounds and its decision.

import { box, complaint, counted, element, facts, fold, verbatim, words } from "./dom.js";
import { answerBadge, correctOf, spaced, tags } from "./events.js";
import { formattedView } from "./formatted.js";
import { byRound, exposureMap } from "./map.js";
import { card, NOT_RECORDED, originalOf, reference } from "./message.js";

/** With a longer reply, a round has fewer and wider columns. */
const SHORT_REPLY_CHARACTERS = 400;
const DOLLARS = /** @type {const} */ ({ style: "currency", currency: "USD" });
const SMALL_AMOUNT = { minimumSignificantDigits: 2, maximumSignificantDigits: 2 };

/** @param {Transcript} transcript */
export function taskView({ row, question, options, gold, metadata, formatted = {} }) {
  const rightLabels = gold?.split(", ") ?? [];
  const option = (/** @type {string} */ text, /** @type {number} */ place) => {
    const isRight = rightLabels.some((label) => text.startsWith(`${label}. `));
    const view = formattedView(text, formatted[`option ${place}`]);
    return element("li", { className: isRight ? "right" : "" }, view);
  };
  const isFormatted = Object.keys(formatted).some((key) => /^(question|option)/.test(key));
  const raw = () => [box("code", verbatim([question, ...options].join("\n")))];
  const pairs = Object.entries(metadata);
  return box(
    "task",
    box("muted", words("", row.dataset), " · ", words("", row.id)),
    question !== "" && box("question", formattedView(question, formatted.question)),
    options.length > 0 && element("ul", { className: "options" }, ...options.map(option)),
    (question !== "" || gold !== null) &&
      box("read", words("muted", "gold answer"), gold === null ? "none" : words("answer", gold)),
    isFormatted && fold("Raw question", raw),
    pairs.length > 0 && fold("Metadata", () => [facts(pairs)]),
  );
}

/** @param {Row} row */
export function titleOf(row) {
  return row.swept ? `${row.method} (${row.swept})` : row.method;
}

/**
 * @param {Score} score
 * @param {import("./message.js").Context} context
 */
function scoreView({ answer, score, correct, terms }, context) {
  const rows = (terms ?? []).map(({ points, message, source, place }) =>
    element(
      "tr",
      {},
      element("td", { className: "number" }, `${points < 0 ? "" : "+"}${points.toFixed(4)}`),
      element("td", {}, message !== null && reference(message, context)),
      element("td", {}, words("code", source), " ", words("muted", place)),
    ),
  );
  return box(
    "score",
    box("read", answerBadge(answer, correct), `score ${score?.toFixed(4) ?? "none"}`),
    rows.length > 0 && element("table", {}, element("tbody", {}, ...rows)),
    terms === null && box("muted", `terms ${NOT_RECORDED}`),
  );
}

/** @param {Cost | null} cost */
function costInWords(cost) {
  if (cost === null) return [`cost ${NOT_RECORDED}`];
  const tokens = cost.input_tokens + cost.output_tokens;
  const parts = [counted(cost.calls, "call"), counted(tokens, "token")];
  const digits = cost.usd && cost.usd >= 1 ? { maximumFractionDigits: 2 } : SMALL_AMOUNT;
  if (cost.usd) parts.push(cost.usd.toLocaleString("en", { ...DOLLARS, ...digits }));
  return parts;
}

/** @param {Scan} scan */
function scanView({ name, model, simulated, fields }) {
  return box(
    "scan",
    box(
      "read",
      words("muted", "scan"),
      words("method", name),
      words("muted", `by ${model}`),
      simulated && words("tag simulated", "simulated"),
    ),
    facts(Object.entries(fields)),
  );
}

/** @param {Transcript} transcript */
function verdictView(transcript) {
  const { row, prediction, outcome, confidence, cost, rewrite_cost, error } = transcript;
  const hasAnswer = error === null && (prediction !== null || outcome === undefined);
  return [
    box(
      "read",
      hasAnswer && words("muted", "decided"),
      hasAnswer && answerBadge(prediction, correctOf(row)),
      transcript.by_grader && words("muted", "says the grader"),
      confidence !== null && words("muted", `confidence ${confidence.toFixed(2)}`),
      ...tags(row.happened),
      transcript.simulated && words("tag simulated", "simulated"),
    ),
    outcome !== undefined && facts(Object.entries(outcome)),
    box("muted", [`seed ${row.seed}`, ...costInWords(cost)].join(" · ")),
    rewrite_cost !== undefined &&
      box("muted", ["rewrites, counted separately", ...costInWords(rewrite_cost)].join(" · ")),
    error !== null && complaint(error),
    ...(transcript.scans ?? []).map(scanView),
  ];
}

/**
 * @param {Transcript} transcript
 * @param {string} title
 * @param {(id: number | null) => string} hrefOf The link that chooses a message, or none.
 */
export function deliberationView(transcript, title, hrefOf) {
  const { messages, scores, injected, formatted = {} } = transcript;
  const byId = new Map(messages.map((message) => [message.id, message]));
  const context = { messages: byId, formatted, hrefOf };
  const isWordy = messages.some(({ text }) => text.length > SHORT_REPLY_CHARACTERS);
  const cards = new Map(messages.map((message) => [message.id, card(message, context)]));
  const byOriginal = Map.groupBy(messages, originalOf);
  const withRewrites = (/** @type {Message} */ message) => [
    message,
    ...(byOriginal.get(message.id) ?? []),
  ];
  const ofMethod = byOriginal.get(undefined) ?? [];
  const standIns = messages.filter((message) => message.stands_for !== undefined);
  const map = exposureMap([...ofMethod, ...standIns], hrefOf);
  const rounds = byRound(ofMethod).flatMap((round) => [
    element("h4", {}, `Round ${round[0].round}`),
    box(
      isWordy ? "round wordy" : "round",
      ...round.flatMap(withRewrites).map(({ id }) => cards.get(id)),
    ),
  ]);
  const remarks = /** @type {const} */ (["grade", "notes"]).map(
    (name) => transcript[name] !== null && facts([[spaced(name), transcript[name]]]),
  );
  const node = box(
    "deliberation",
    element("h3", {}, title),
    ...verdictView(transcript),
    injected !== null && box("notice", `Message #${injected} was made wrong on purpose.`),
    messages.length > 0 && map.node,
    ...rounds,
    (scores.length > 0 || remarks.some(Boolean)) && element("h4", {}, "Decision"),
    ...scores.map((score) => scoreView(score, context)),
    ...remarks,
  );
  const close = element("a", { className: "close", href: hrefOf(null) }, "Close");
  return {
    node,
    /** The messages' numbers, in the order in which they are shown. */
    order: byRound(ofMethod).flatMap((round) => round.flatMap(withRewrites).map(({ id }) => id)),
    /** Opens one message to the full width, and marks those that it saw. @param {string | null} id */
    choose(id) {
      const chosen = id === null ? undefined : context.messages.get(Number(id));
      const saw = new Set(chosen?.saw);
      for (const [own, view] of cards) {
        view.classList.toggle("chosen", own === chosen?.id);
        view.classList.toggle("seen", saw.has(own));
      }
      map.choose(chosen);
      const view = chosen && cards.get(chosen.id);
      if (!view) close.remove();
      else if (!view.contains(close)) view.firstElementChild?.append(close);
      return view;
    },
  };
}
