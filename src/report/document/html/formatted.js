// Shows a text with its Markdown, code and maths set, from the tree that the Rust code made of it.

import { element, verbatim } from "./dom.js";

const HTML = "http://www.w3.org/1999/xhtml";
const MATHML = "http://www.w3.org/1998/Math/MathML";

/**
 * @param {Formatted} tree
 * @param {string} outerNamespace
 * @returns {Node | string}
 */
function nodeOf(tree, outerNamespace) {
  if (typeof tree === "string") return tree;
  const [tag, children, attributes] = tree;
  const namespace = tag === "math" ? MATHML : outerNamespace;
  const node = document.createElementNS(namespace, tag);
  for (const [name, value] of Object.entries(attributes ?? {})) node.setAttribute(name, value);
  for (const child of children) node.append(nodeOf(child, namespace));
  return node;
}

/**
 * @param {string} text
 * @param {Formatted | undefined} tree A plain text has none.
 */
export function formattedView(text, tree) {
  if (tree === undefined) return verbatim(text);
  return element("div", { className: "formatted", dir: "auto" }, nodeOf(tree, HTML));
}
