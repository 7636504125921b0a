// Parts of a page that wait for the node.

import { get } from "../api.js";
import { Problem } from "../problems.js";
import { t } from "../words.js";
import { fill, h } from "./dom.js";
import { kept } from "./places.js";
import { button, failure, quiet, row } from "./widgets.js";

const SLOW_MS = 5000;
const POLL_MS = 3000;

const underWay = new Set();

/**
 * An element that shows `draw(await load(), refresh)`, or the failure. It has `refresh` as a method too.
 * One request is under way at a time, so typing or dragging can't queue work on the node or show a stale reply.
 */
export function loaded(load, draw) {
  const skeleton = h("div", { class: "skeleton", role: "img", "aria-label": t("Loading") });
  const element = h("div", { class: "loaded" }, skeleton);
  let wanted = false;
  let running = null;
  let drawn;

  /** Unasked, it leaves the element alone unless the reply has changed, so a selection or a press is not lost. */
  async function run(unasked) {
    const slow = h(
      "p",
      { class: "slow quiet", role: "status" },
      t("Still working. A large identity loads slowly at first."),
    );
    const timer = setTimeout(() => element.prepend(slow), SLOW_MS);
    while (wanted) {
      wanted = false;
      let content, reply;
      try {
        content = draw((reply = await load()), refresh);
      } catch (error) {
        if (!(error instanceof Problem)) reportError(error);
        content = failure(error, refresh);
        reply = error.message;
      }
      if (wanted) continue;
      const before = drawn;
      drawn = JSON.stringify(reply);
      if (!unasked || drawn !== before) redraw(element, content);
    }
    clearTimeout(timer);
    slow.remove();
    element.removeAttribute("aria-busy");
  }

  function start(unasked) {
    wanted = true;
    running ??= run(unasked).finally(() => {
      underWay.delete(running);
      running = null;
    });
    underWay.add(running);
    return running;
  }

  /** An Undo may come after the reader has moved on, and then it is the page now shown that may be out of date. */
  function refresh() {
    if (drawn !== undefined && !element.isConnected) return dispatchEvent(new Event("hashchange"));
    element.setAttribute("aria-busy", "true");
    return start(false);
  }

  refresh();
  return Object.assign(element, { refresh, poll: () => running ?? start(true) });
}

/** Keeps a `loaded` element up to date for as long as it is in view. */
export function polled(part) {
  const timer = setInterval(() => {
    if (!part.isConnected) clearInterval(timer);
    else if (!document.hidden) part.poll();
  }, POLL_MS);
  return part;
}

export function refreshAll() {
  return Promise.all([...document.querySelectorAll("main .loaded")].map((part) => part.refresh()));
}

export function allLoaded() {
  return Promise.all(underWay);
}

/** A place among the pages of a list. The node's cursors only go forward, so it keeps the earlier ones. */
export class Pager {
  constructor(name) {
    this.place = kept(`${name} pages`, { cursors: [] });
  }

  /** The page of `/v1/PATH` at this place, or an earlier one if this has been emptied meanwhile. */
  async fetch(path, query, items = path) {
    let page = await get(path, { ...query, cursor: this.place.cursors.at(-1) });
    while (!page[items].length && page.cursor) page = await get(path, { ...query, cursor: page.cursor });
    return page[items].length || !this.place.cursors.pop() ? page : this.fetch(path, query, items);
  }

  rewind() {
    this.place.cursors = [];
  }

  controls(next, refresh) {
    const { cursors } = this.place;
    const turn = (to) => async (event) => {
      const panel = event.target.closest(".panel");
      this.place.cursors = to;
      await refresh();
      if (panel.getBoundingClientRect().top < 0) panel.scrollIntoView();
    };
    return turning(
      t("Page {n}", { n: cursors.length + 1 }),
      cursors.length > 0 && turn(cursors.slice(0, -1)),
      next && turn([...cursors, next]),
    );
  }
}

/** The foot of a list that has more than one page. */
export function turning(caption, back, onward) {
  const turn = (label, action, symbol, key) =>
    button(label, action, { symbol, key, disabled: !action, "data-repeats": true });
  const buttons = row(turn(t("Previous"), back, "back", "["), turn(t("Next"), onward, "next", "]"));
  return (back || onward) && h("footer", null, quiet(caption), buttons);
}

/** What had the focus, and what was unfolded, are found again by their `data-name`. */
function redraw(element, content) {
  const focused = element.contains(document.activeElement) ? document.activeElement : null;
  const unfolded = new Set([...element.querySelectorAll("details[data-name][open]")].map((e) => e.dataset.name));
  const named = [...fill(element, content).querySelectorAll("[data-name]:not(:disabled)")];
  for (const each of named) if (each.matches("details")) each.open = unfolded.has(each.dataset.name);
  if (!focused) return;
  const twin = named.find((each) => each.dataset.name === focused.dataset.name);
  (twin ?? document.querySelector("main")).focus({ preventScroll: true });
}
