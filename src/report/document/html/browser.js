// Shows what the link asks for: a list of results, or one of them.

import { loadComparison } from "./comparison.js";
import { box, complaint, fill, focusControl, focusedControl, named, refill } from "./dom.js";
import { changesByKey } from "./keys.js";
import { listView } from "./list.js";
import { CLOSED, resultView } from "./result.js";
import { currentRoute, go, hashWith, link } from "./route.js";

/**
 * @typedef {object} OpenResult
 * @property {string} key Its link, without the chosen message.
 * @property {string} address
 * @property {string | undefined} revision That of the run when it was read.
 * @property {string} content What was read, as JSON.
 * @property {ReturnType<typeof resultView>} view
 */

/**
 * Reads a result again if its run has changed, and keeps its view unless the result has changed too.
 * @param {Source} source
 * @param {string} address
 * @param {Found} found
 * @param {OpenResult | undefined} earlier
 * @returns {Promise<OpenResult>}
 */
async function openResult(source, address, { revision }, earlier) {
  const route = currentRoute();
  const key = hashWith({ message: null }, route);
  const same = earlier?.key === key ? earlier : undefined;
  if (same && same.revision === revision) return same;
  const transcript = await source.transcript(address, null);
  const comparison = await loadComparison(source, transcript.row, route);
  const content = JSON.stringify([transcript, comparison]);
  const view = same?.content === content ? same.view : resultView(transcript, comparison, route);
  return { key, address, revision, content, view };
}

/**
 * @param {HTMLElement} root
 * @param {Source} source
 */
export function resultsBrowser(root, source) {
  const list = listView();
  const trouble = box("");
  /** @type {OpenResult | undefined} */
  let open;
  /** @type {Found | undefined} */
  let found;
  let latest = 0;
  let shownHash = "";
  let listScroll = 0;

  /** @param {HTMLElement} node */
  function place(node) {
    const isNew = root.firstChild !== node;
    if (isNew && root.firstChild === list.node) listScroll = scrollY;
    if (isNew) fill(root, node);
    return isNew;
  }

  /**
   * @param {Found} page
   * @param {URLSearchParams} route
   * @param {boolean} hasMoved
   */
  function showList(page, route, hasMoved) {
    const closed = open;
    const hadFocus = root.contains(document.activeElement);
    open = undefined;
    list.show(page, route);
    place(list.node);
    if (!hasMoved) return;
    if (closed && listScroll) scrollTo(0, listScroll);
    else if (root.getBoundingClientRect().top < 0) root.scrollIntoView();
    const isFocusLost = (hadFocus || closed) && !root.contains(document.activeElement);
    if (isFocusLost && !focusControl(`row ${closed?.address}`))
      focusControl(`row ${page.rows[0]?.address}`);
    if (closed) document.activeElement?.scrollIntoView({ block: "nearest" });
  }

  /**
   * @param {OpenResult} result
   * @param {Found} page
   * @param {URLSearchParams} route
   * @param {boolean} hasMoved
   */
  function showResult(result, page, route, hasMoved) {
    const focused = focusedControl();
    open = result;
    const isNew = place(result.view.node);
    const chosen = result.view.show(page, route.get("message"));
    if (hasMoved && (chosen || isNew)) (chosen ?? root).scrollIntoView();
    if (hasMoved && chosen) chosen.focus({ preventScroll: true });
    else if (isNew && !focusControl(focused))
      (chosen ?? result.view.node).focus({ preventScroll: true });
  }

  /**
   * @param {unknown} error
   * @param {URLSearchParams} route
   * @param {boolean} hasMoved
   */
  function showTrouble(error, route, hasMoved) {
    const start = Object.fromEntries([...route.keys()].map((name) => [name, null]));
    const changes = route.has("result") ? CLOSED : { ...start, run: route.get("run") };
    open = undefined;
    refill(
      trouble,
      complaint(error),
      named("All results", link("button", changes, "← All results")),
    );
    place(trouble);
    if (!hasMoved) return;
    root.scrollIntoView();
    focusControl("All results");
  }

  /** Gives the page of results, unless a later call has overtaken this one. */
  async function show(mayScroll = true) {
    const turn = ++latest;
    const route = currentRoute();
    const hash = location.hash;
    const hasMoved = mayScroll && hash !== shownHash;
    const address = route.get("result");
    root.ariaBusy = String(hash !== shownHash);
    /** @type {Found | undefined} */
    let page;
    try {
      page = await source.find(route);
      if (turn !== latest) return undefined;
      const result = address ? await openResult(source, address, page, open) : undefined;
      if (turn !== latest) return undefined;
      found = page;
      if (result) showResult(result, page, route, hasMoved);
      else showList(page, route, hasMoved);
    } catch (error) {
      if (turn !== latest) return undefined;
      showTrouble(error, route, hasMoved);
    }
    root.ariaBusy = "false";
    shownHash = hash;
    return page;
  }

  addEventListener("keydown", (event) => {
    const { key, target, ctrlKey, metaKey, altKey } = event;
    const isTyping = target instanceof HTMLInputElement;
    if (!root.isConnected || isTyping || ctrlKey || metaKey || altKey) return;
    if (!open && key === "/" && focusControl("search")) {
      event.preventDefault();
      document.activeElement?.scrollIntoView({ block: "nearest" });
    }
    const changes = open && found && changesByKey(key, found, open.view);
    if (!changes) return;
    // In a menu, the letter would choose an option too.
    event.preventDefault();
    go(changes);
  });
  return show;
}
