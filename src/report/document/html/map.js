// A deliberation at a glance: rounds down, agents across, and a line to each message that was seen.

import { box, counted } from "./dom.js";
import { gradeOf } from "./events.js";

const MAP = {
  left: 58,
  top: 32,
  width: 80,
  height: 26,
  across: 90,
  down: 32,
  between: 36,
  arch: 10,
};
/** With more lines than this, they are drawn more faintly. */
const DENSE_LINES = 400;
/** With more than this, an even share of each reader's lines is drawn. */
const MAX_LINES = 5000;

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  node.append(...children);
  return node;
}

/**
 * @param {string} text
 * @param {number} length
 */
function clipped(text, length) {
  const letters = [...text];
  return letters.length > length ? `${letters.slice(0, length - 1).join("")}…` : text;
}

/**
 * @param {Message[]} messages
 * @returns {Message[][]}
 */
export function byRound(messages) {
  const rounds = Map.groupBy(messages, (message) => message.round);
  return [...rounds].sort(([one], [other]) => one - other).map(([, round]) => round);
}

/** @param {Message[]} messages */
function layOut(messages) {
  const agents = new Map(messages.map((message) => [message.speaker, message.agent]));
  const columns = new Map([...agents.keys()].map((speaker, column) => [speaker, column]));
  const labels = [...agents.values()].map((agent, column) => {
    const x = MAP.left + column * MAP.across + MAP.width / 2;
    return shape("text", { x, y: 14, class: "middle" }, clipped(agent, 12));
  });
  /** @type {Map<number, {x: number, y: number}>} */
  const places = new Map();
  let top = MAP.top;
  for (const round of byRound(messages)) {
    labels.push(shape("text", { x: 0, y: top + 17 }, `round ${round[0].round}`));
    const stacks = [...Map.groupBy(round, (message) => message.speaker)];
    for (const [speaker, stack] of stacks) {
      const x = MAP.left + (columns.get(speaker) ?? 0) * MAP.across;
      for (const [depth, { id }] of stack.entries())
        places.set(id, { x, y: top + depth * MAP.down });
    }
    top += Math.max(...stacks.map(([, stack]) => stack.length)) * MAP.down + MAP.between;
  }
  return { labels, places, width: MAP.left + agents.size * MAP.across, height: top - MAP.between };
}

/**
 * @param {Message[]} messages
 * @param {(id: number) => string} hrefOf
 */
export function exposureMap(messages, hrefOf) {
  const { labels, places, width, height } = layOut(messages);
  const linesTo = (/** @type {Message} */ reader, stride = 1) =>
    reader.saw.map((seen, place) => {
      const [from, to] = [places.get(seen), places.get(reader.id)];
      if (!from || !to || place % stride !== reader.id % Math.min(stride, reader.saw.length))
        return "";
      const [x1, x2] = [from.x + MAP.width / 2, to.x + MAP.width / 2];
      // Within a round, a line arches over the messages between.
      const arch = `Q${(x1 + x2) / 2} ${to.y - 2 * MAP.arch} ${x2} ${to.y}`;
      const isLevel = from.y === to.y;
      const d = isLevel ? `M${x1} ${to.y}${arch}` : `M${x1} ${from.y + MAP.height}L${x2} ${to.y}`;
      return shape("path", { d });
    });
  const chosen = shape("g", { class: "chosen" });
  /** @type {Message | undefined} */
  let held;
  const trace = (/** @type {Message | undefined} */ reader) =>
    chosen.replaceChildren(...(reader ? linesTo(reader) : []));

  const nodes = messages.map((message) => {
    const { name, sign } = gradeOf(message.correct);
    const { x, y } = places.get(message.id) ?? { x: 0, y: 0 };
    const content = message.answer ?? (message.kind === "answer" ? "?" : message.kind);
    const said = message.stands_for === undefined ? content : `↻ ${content}`;
    const unknown = message.saw_is_unrecorded ? "unknown" : "";
    const node = shape(
      "a",
      // The keys n and p reach the messages, so Tab need not stop at each one here.
      { href: hrefOf(message.id), class: `${name} ${unknown}`, tabindex: -1 },
      shape("title", {}, `#${message.id} ${message.agent}: ${clipped(said, 200)}`),
      shape("rect", { x, y, width: MAP.width, height: MAP.height, rx: 6 }),
      shape("text", { x: x + MAP.width / 2, y: y + 17, class: "middle" }, sign, clipped(said, 8)),
    );
    node.addEventListener("mouseenter", () => trace(message));
    node.addEventListener("mouseleave", () => trace(held));
    return node;
  });
  const exposures = messages.reduce((sum, message) => sum + message.saw.length, 0);
  const stride = Math.max(1, Math.ceil(exposures / MAX_LINES));
  const lines = shape("g", { class: exposures > DENSE_LINES ? "dense" : "" });
  for (const reader of messages) lines.append(...linesTo(reader, stride).filter(Boolean));
  const remarks = [
    stride > 1 &&
      `One in ${stride} of the ${counted(exposures, "line")} is drawn. Point at a message, or choose it, to see all that it saw.`,
    messages.some((message) => message.saw_is_unrecorded) &&
      "What the dashed messages saw is not recorded, so a missing line does not mean that they were private.",
  ];
  // On a phone it shrinks a little before it scrolls.
  const style = `width: 100%; min-width: ${0.8 * width}px; max-width: ${width}px`;
  const viewBox = `0 0 ${width} ${height}`;
  const attributes = { viewBox, style, role: "group", "aria-label": "Who saw whom" };
  return {
    node: box(
      "",
      box("map", shape("svg", attributes, lines, chosen, ...labels, ...nodes)),
      ...remarks.map((remark) => remark && box("muted map-remark", remark)),
    ),
    /** @param {Message | undefined} message */
    choose(message) {
      held = message;
      trace(held);
    },
  };
}
