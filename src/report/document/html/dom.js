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

/**
 * Names a control, so that it keeps the keyboard's focus when it is made anew.
 * @template {HTMLElement} Control
 * @param {string} name
 * @param {Control} control
 */
export function named(name, control) {
  control.dataset.control = name;
  return control;
}

/** The name of the control that has the focus, if it has one. */
export function focusedControl() {
  const focused = document.activeElement;
  return focused instanceof HTMLElement ? focused.dataset.control : undefined;
}

/**
 * Gives whether there is such a control.
 * @param {string | undefined} name
 */
export function focusControl(name) {
  const control = name && document.querySelector(`[data-control="${CSS.escape(name)}"]`);
  if (control instanceof HTMLElement) control.focus({ preventScroll: true });
  return Boolean(control);
}

/**
 * As `fill`, but it leaves what is there if nothing has changed, and keeps the focus otherwise.
 * @param {HTMLElement} node
 * @param {Child[]} children
 */
export function refill(node, ...children) {
  const fresh = /** @type {HTMLElement} */ (node.cloneNode());
  fill(fresh, ...children);
  if (fresh.isEqualNode(node)) return;
  const focused = node.contains(document.activeElement) ? focusedControl() : undefined;
  fill(node, ...fresh.childNodes);
  focusControl(focused);
}
