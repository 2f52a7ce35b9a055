// One message: what it was shown, what it said, and how that was read.

import { box, element, facts, fold, verbatim, words } from "./dom.js";
import { answerBadge, gradeOf, tags } from "./events.js";
import { formattedView } from "./formatted.js";

/**
 * @typedef {object} Context
 * @property {Map<number, Message>} messages
 * @property {Record<string, Formatted>} formatted
 * @property {(id: number) => string} hrefOf
 */

const SEEN_NAMED = 12;
/** Stands for what the run did not store. */
export const NOT_RECORDED = "not recorded";

/**
 * @param {number} id
 * @param {Context} context
 */
export function reference(id, { messages, hrefOf }) {
  const message = messages.get(id);
  const className = `reference ${gradeOf(message?.correct ?? null).name}`;
  return element("a", { className, href: hrefOf(id) }, `#${id} ${message?.agent ?? ""}`);
}

/**
 * @param {Message} message
 * @param {Context} context
 */
function seen({ saw, saw_is_unrecorded, saw_fields, steered, parent, stands_for }, context) {
  if (saw_is_unrecorded) return box("saw muted", `what it saw is ${NOT_RECORDED}`);
  const references = () =>
    saw.flatMap((id) => {
      const original = context.messages.get(id)?.stands_for;
      const fields = saw_fields?.[id];
      return [
        reference(id, context),
        original !== undefined && words("", `(for #${original})`),
        fields !== undefined && words("", `(only ${fields.join(", ") || "that it spoke"})`),
      ];
    });
  const opening = stands_for === undefined ? "saw" : "copied from";
  const sources =
    saw.length > SEEN_NAMED ? [fold(`${saw.length} messages`, references)] : references();
  return box(
    "saw muted",
    saw.length ? opening : "saw no message",
    ...sources,
    parent !== undefined && words("", "made from ", reference(parent, context)),
    steered &&
      element(
        "span",
        { className: "tag", title: "Another agent's reply chose this ask" },
        "steered",
      ),
  );
}

/**
 * What `knowing` gave its prompt, and the messages that this came from.
 * @param {Message} message
 * @param {Context} context
 */
function known({ knew, knew_from }, context) {
  const runs = (knew_from ?? []).map(([first, last]) =>
    first === last
      ? reference(first, context)
      : words("", reference(first, context), " to ", reference(last, context)),
  );
  return [facts(Object.entries(knew ?? {})), runs.length > 0 && box("saw muted", "from", ...runs)];
}

/**
 * The message of the method that a rewrite made this one for, if one did.
 * @param {Message} message
 */
export function originalOf(message) {
  return message.stands_for ?? message.rewrite_of;
}

/** @param {Message} message */
function tokensInWords({ tokens }) {
  if (tokens === null) return NOT_RECORDED;
  const [input, output] = tokens;
  return `${input} in, ${output} out`;
}

/** @param {Message} message */
function reading(message) {
  return facts([
    ["answer", message.answer ?? "none"],
    ["as written", message.written],
    ["confidence", message.confidence ?? "not stated"],
    ["rationale", message.rationale],
    ...Object.entries(message.fields ?? {}),
    ["model", message.model ?? "none was called"],
    ["served by", message.served],
    ["tokens", message.model && tokensInWords(message)],
  ]);
}

/**
 * @param {string} reasoning
 * @param {number} id
 * @param {Context} context
 */
function reasoningViews(reasoning, id, context) {
  const formatted = context.formatted[`reasoning ${id}`];
  const raw = () => [box("code", verbatim(reasoning))];
  return [formattedView(reasoning, formatted), formatted && fold("Raw reasoning", raw)];
}

/**
 * @param {Message} message
 * @param {Context} context
 */
export function card(message, context) {
  const { id, text, prompt, reasoning, repair } = message;
  const formatted = context.formatted[`reply ${id}`];
  const calls = (message.tool_calls ?? []).map((call) =>
    fold(`Tool: ${call.name}`, () => [
      facts([
        ["arguments", call.arguments],
        ["result", call.result],
      ]),
    ]),
  );
  const turns = () =>
    (prompt ?? []).flatMap(({ role, content }) => [box("role muted", role), verbatim(content)]);
  const hasAnswer = message.answer !== null || message.kind === "answer";
  return element(
    "article",
    { className: `message ${gradeOf(message.correct).name}`, tabIndex: -1 },
    element(
      "header",
      {},
      element("a", { href: context.hrefOf(id) }, `#${id} `, element("b", {}, message.agent)),
      message.kind !== "answer" && words("tag", message.kind),
      message.stands_for !== undefined && words("tag", `rewrite of #${message.stands_for}`),
      message.stands_for === undefined &&
        message.rewrite_of !== undefined &&
        words("tag", `rewrites #${message.rewrite_of}`),
      ...tags(message.happened ?? []),
    ),
    hasAnswer &&
      box(
        "read",
        answerBadge(message.answer, message.correct),
        message.confidence !== null &&
          words("muted", `confidence ${message.confidence.toFixed(2)}`),
      ),
    seen(message, context),
    box("reply", text ? formattedView(text, formatted) : words("muted", "The reply is empty.")),
    box(
      "folds",
      message.knew && fold("Knew", () => known(message, context)),
      prompt && fold("Prompt", turns),
      message.prompt_is_unrecorded && fold("Prompt", () => [words("muted", NOT_RECORDED)]),
      reasoning && fold("Reasoning", () => reasoningViews(reasoning, id, context)),
      ...calls,
      formatted && fold("Raw reply", () => [box("code", verbatim(text))]),
      repair !== undefined && fold("Follow-up", () => [verbatim(repair)]),
      fold("Reading", () => [reading(message)]),
    ),
  );
}
