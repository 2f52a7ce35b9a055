/** @typedef {Node | string | null | undefined | false} Child */

/**
 * Strings become text nodes, so nothing that a model wrote is ever parsed as markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  fill(node, ...children);
  return node;
}

/**
 * @param {Element} node
 * @param {Child[]} children
 */
export function fill(node, ...children) {
  node.replaceChildren(...children.flatMap((child) => (child ? [child] : [])));
}

/**
 * @param {string} className
 * @param {Child[]} children
 */
export function box(className, ...children) {
  return element("div", { className }, ...children);
}

/**
 * A few words, whose direction cannot affect those around them.
 * @param {string} className
 * @param {Child[]} children
 */
export function words(className, ...children) {
  return element("bdi", { className }, ...children);
}

/**
 * A part that opens on a click, and is built only then.
 * @param {string} title
 * @param {() => Child[]} content
 */
export function fold(title, content) {
  const details = element("details", {}, element("summary", {}, title));
  details.addEventListener("toggle", () => details.append(box("", ...content())), { once: true });
  return details;
}

/** @param {unknown} value */
export function verbatim(value) {
  const isText = typeof value === "string";
  const text = isText ? value : JSON.stringify(value, null, 2);
  return element("div", { className: isText ? "verbatim" : "verbatim code", dir: "auto" }, text);
}

/** @param {[string, unknown][]} pairs Those without a value are left out. */
export function facts(pairs) {
  const known = pairs.filter(([, value]) => value !== null && value !== undefined);
  const parts = known.flatMap(([name, value]) => [
    element("dt", {}, name),
    element("dd", {}, verbatim(value)),
  ]);
  return element("dl", {}, ...parts);
}

/**
 * @param {number} number
 * @param {string} noun
 */
export function counted(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {unknown} error */
export function complaint(error) {
  const text = error instanceof Error ? error.message : String(error);
  return element("p", { className: "notice verbatim", role: "alert" }, text);
}
