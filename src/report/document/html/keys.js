// What each key does in an open result.

import { CLOSED } from "./result.js";
import { currentRoute } from "./route.js";

/**
 * The changes to the link that a key asks for, if it asks for any.
 * @param {string} key
 * @param {Found} found
 * @param {ReturnType<typeof import("./result.js").resultView>} view
 * @returns {import("./route.js").Changes | undefined}
 */
export function changesByKey(key, found, { kept, messages }) {
  const chosen = currentRoute().get("message");
  const place = messages.indexOf(chosen ?? "");
  const toResult = (/** @type {string | null} */ result) =>
    result ? { ...kept, result, message: null } : {};
  switch (key) {
    case "j":
      return toResult(found.next);
    case "k":
      return toResult(found.previous);
    case "n":
      return { message: messages[place + 1] ?? chosen };
    case "p":
      return { message: (place < 0 ? messages.at(-1) : messages[place - 1]) ?? chosen };
    case "Escape":
      return chosen === null ? CLOSED : { message: null };
    default:
      return undefined;
  }
}
