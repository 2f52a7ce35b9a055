// What can happen in a result, in words and in signs that do not rely on colour.

import { element, words } from "./dom.js";

/** @type {Record<string, string>} */
export const MEANINGS = {
  right: "The decision was right",
  wrong: "The decision was wrong, or there was none",
  failed: "A call or the method failed",
  right_to_wrong: "An agent that was right gave a wrong answer in a later round",
  wrong_to_right: "An agent that was wrong gave the correct answer in a later round",
  outvoted: "An agent ended on the correct answer, and the rule chose another",
  abandoned: "An agent gave the correct answer, and none ended on it",
  never_found: "No agent gave the correct answer",
  abstained: "The method gave no answer",
  tied: "The top answers had equal scores, so one was picked at random",
  unreadable: "No answer could be read in a reply",
  cut_off: "A reply reached its token limit",
  refused: "A model declined to answer",
  unreadable_verdict: "The grader's reply could not be read",
  repaired: "A reply was unreadable, and a follow-up call got its answer",
  used_tools: "An agent called a tool",
  tool_error: "A tool gave an error",
};

/** @param {string} name */
export function spaced(name) {
  return name.replaceAll("_", " ");
}

/** @param {string[]} events */
export function tags(events) {
  const notable = events.filter((event) => event !== "right" && event !== "wrong");
  return notable.map((event) =>
    element("span", { className: `tag ${event}`, title: MEANINGS[event] ?? "" }, spaced(event)),
  );
}

/** @param {boolean | null} correct */
export function gradeOf(correct) {
  if (correct === null) return { name: "ungraded", sign: "" };
  return correct ? { name: "right", sign: "✓ " } : { name: "wrong", sign: "✗ " };
}

/** @param {Row} row */
export function correctOf(row) {
  return row.happened.includes("right") || (row.happened.includes("wrong") ? false : null);
}

/**
 * @param {string | null} answer
 * @param {boolean | null} correct
 */
export function answerBadge(answer, correct) {
  const { name, sign } = gradeOf(correct);
  return words(`answer ${name}`, sign, answer ?? "no answer");
}

/** @param {Row} row */
export function decisionBadge(row) {
  return answerBadge(row.happened.includes("failed") ? "–" : row.prediction, correctOf(row));
}

/**
 * Each agent's answer as a dot, round by round.
 * @param {string} course
 */
export function dots(course) {
  /** @type {Record<string, string>} */
  const kinds = { "+": "right", "-": "wrong", "?": "none", ".": "ungraded" };
  const dot = (/** @type {string} */ mark) =>
    mark in kinds ? element("i", { className: kinds[mark] }) : mark;
  const rounds = course.split(" ").map((round) => element("span", {}, ...[...round].map(dot)));
  const title = "Each answer, round by round: filled if right, a ring if wrong";
  return element("span", { className: "dots", title }, ...rounds);
}
