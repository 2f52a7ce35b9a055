// All that is shown follows from the part of the link after `#`, so every view has a link.

import { element } from "./dom.js";

/** @typedef {Record<string, string | null>} Changes A parameter that is empty or null is removed. */

export function currentRoute() {
  return new URLSearchParams(location.hash.includes("=") ? location.hash.slice(1) : "");
}

/**
 * @param {Changes} changes
 * @param {URLSearchParams} from
 */
export function hashWith(changes, from = currentRoute()) {
  const route = new URLSearchParams(from);
  // A link opens at a report's section only until the reader goes elsewhere.
  route.delete("section");
  for (const [name, value] of Object.entries(changes)) {
    if (value) route.set(name, value);
    else route.delete(name);
  }
  // An empty fragment would scroll to the top.
  return `#${route.toString().replaceAll("%2F", "/") || "page=1"}`;
}

/** @param {Changes} changes */
export function go(changes) {
  location.hash = hashWith(changes);
}

/**
 * @param {string} className
 * @param {Changes} changes
 * @param {import("./dom.js").Child[]} children
 */
export function link(className, changes, ...children) {
  return element("a", { className, href: hashWith(changes) }, ...children);
}
