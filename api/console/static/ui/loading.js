// Parts of a page that wait for the node.

import { Problem, get } from "../api.js";
import { t } from "../words.js";
import { fill, h } from "./dom.js";
import { button, failure, quiet, row } from "./widgets.js";

const SLOW_MS = 5000;

/**
 * An element that shows `draw(await load(), refresh)`, or the failure. It has `refresh` as a method too.
 * One request is under way at a time, so typing or dragging can't queue work on the node or show a stale reply.
 */
export function loaded(load, draw) {
  const element = h(
    "div",
    { class: "loaded" },
    h("div", { class: "skeleton", role: "img", "aria-label": t("Loading") }),
  );
  let wanted = false;
  let running = null;

  async function run() {
    element.setAttribute("aria-busy", "true");
    const slow = h(
      "p",
      { class: "slow quiet", role: "status" },
      t("Still working. A large identity loads slowly at first."),
    );
    const timer = setTimeout(() => element.prepend(slow), SLOW_MS);
    while (wanted) {
      wanted = false;
      let content;
      try {
        content = draw(await load(), refresh);
      } catch (error) {
        if (!(error instanceof Problem)) reportError(error);
        content = failure(error, refresh);
      }
      if (!wanted) redraw(element, content);
    }
    clearTimeout(timer);
    element.removeAttribute("aria-busy");
  }

  function refresh() {
    wanted = true;
    return (running ??= run().finally(() => (running = null)));
  }

  refresh();
  return Object.assign(element, { refresh });
}

/** A place among the pages of a list. The node's cursors only go forward, so it keeps the earlier ones. */
export class Pager {
  cursors = [];

  /** The page of `/v1/NAME` at this place, or an earlier one if this has been emptied meanwhile. */
  async fetch(name, query) {
    const page = await get(name, { ...query, cursor: this.cursors.at(-1) });
    return page[name].length || !this.cursors.pop() ? page : this.fetch(name, query);
  }

  rewind() {
    this.cursors = [];
  }

  controls(next, refresh) {
    if (!next && !this.cursors.length) return null;
    const turn = (cursors) => async () => {
      this.cursors = cursors;
      await refresh();
      scrollTo(0, 0);
    };
    const previous = { symbol: "back", key: "[", disabled: !this.cursors.length };
    const buttons = row(
      button(t("Previous"), turn(this.cursors.slice(0, -1)), previous),
      button(t("Next"), turn([...this.cursors, next]), { symbol: "next", key: "]", disabled: !next }),
    );
    return h("footer", null, quiet(t("Page {n}", { n: this.cursors.length + 1 })), buttons);
  }
}

function redraw(element, content) {
  const focused = element.contains(document.activeElement) ? document.activeElement : null;
  fill(element, content);
  if (!focused) return;
  const twin = [...element.querySelectorAll("[data-name]:enabled")].find(
    (e) => e.dataset.name === focused.dataset.name,
  );
  (twin ?? document.querySelector("main")).focus({ preventScroll: true });
}
