// Shows what the link asks for: a list of results, or one of them.

import { box, complaint, fill } from "./dom.js";
import { listView } from "./list.js";
import { CLOSED, resultView } from "./result.js";
import { currentRoute, go, hashWith, link } from "./route.js";

/**
 * @param {HTMLElement} root
 * @param {Source} source
 */
export function resultsBrowser(root, source) {
  const list = listView();
  /** @type {{key: string, view: Awaited<ReturnType<typeof resultView>>} | undefined} */
  let open;
  /** @type {Found | undefined} */
  let found;
  let [latest, shownHash, shownList] = [0, "", ""];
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
    const state = JSON.stringify([page, route.toString()]);
    if (state !== shownList) list.show(page, route);
    shownList = state;
    const wasOpen = open !== undefined;
    open = undefined;
    place(list.node);
    if (!hasMoved) return;
    if (wasOpen && listScroll) scrollTo(0, listScroll);
    else if (root.getBoundingClientRect().top < 0) root.scrollIntoView();
  }

  /** Gives the page of results, unless a later call has overtaken this one. */
  async function show(mayScroll = true) {
    const [turn, route, hash] = [++latest, currentRoute(), location.hash];
    const [address, key] = [route.get("result"), hashWith({ message: null })];
    root.ariaBusy = String(hash !== shownHash);
    try {
      const [page, view] = await Promise.all([
        source.find(route),
        address && (open?.key === key ? open.view : resultView(source, address, route)),
      ]);
      if (turn !== latest) return undefined;
      found = page;
      if (view) {
        open = { key, view };
        const isNew = place(view.node);
        const chosen = view.show(page, route.get("message"));
        if (hash !== shownHash && (chosen || isNew)) (chosen ?? root).scrollIntoView();
      } else {
        showList(page, route, mayScroll && hash !== shownHash);
      }
      return page;
    } catch (error) {
      if (turn !== latest) return undefined;
      const start = Object.fromEntries([...route.keys()].map((name) => [name, null]));
      const back = address ? CLOSED : { ...start, run: route.get("run") };
      place(box("", complaint(error), link("button", back, "← All results")));
      return undefined;
    } finally {
      if (turn === latest) [root.ariaBusy, shownHash] = ["false", hash];
    }
  }

  addEventListener("keydown", ({ key, target, ctrlKey, metaKey, altKey }) => {
    const isTyping = target instanceof HTMLInputElement || target instanceof HTMLSelectElement;
    if (!open || !root.isConnected || isTyping || ctrlKey || metaKey || altKey) return;
    const result = key === "j" ? found?.next : key === "k" && found?.previous;
    if (result) go({ result, message: null });
    if (key === "Escape") go(currentRoute().has("message") ? { message: null } : CLOSED);
  });
  return show;
}
