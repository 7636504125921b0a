// A list that the node searches, filters and pages, so that the browser never holds more than one page.

import { t } from "../words.js";
import { fill, h, icon } from "./dom.js";
import { Pager, loaded } from "./loading.js";
import { kept } from "./places.js";
import { button, empty } from "./widgets.js";

const TYPING_MS = 200;

/**
 * A toolbar and its list. `controls(filters, by)` makes the toolbar, where `by(name)` sets a filter.
 * `draw(page)` gives nothing for an empty page; then `nothing(page)` is shown, or `noMatch` if a filter is set.
 */
export function filteredList(name, unfiltered, { controls, load, draw, nothing, noMatch }) {
  const filters = kept(name, unfiltered);
  const pager = new Pager(name);
  const toolbar = h("div", { class: "toolbar", role: "search" });
  const list = loaded(
    () => load(pager, filters),
    (page, refresh) => [draw(page, filters) || none(page), pager.controls(page.cursor, refresh)],
  );
  const change = (changes) => {
    Object.assign(filters, changes);
    pager.rewind();
    list.refresh();
  };
  const by = (filter) => (value) => change({ [filter]: value });

  function none(page) {
    if (Object.keys(unfiltered).every((filter) => filters[filter] === unfiltered[filter])) return nothing(page);
    const advice =
      filters.contains && t("Search finds the words as written. To search by meaning, use the playground.");
    return empty("search", noMatch, advice, button(t("Clear the filters"), clear));
  }

  function clear() {
    change(unfiltered);
    fill(toolbar, controls(filters, by)).querySelector("input[type=search]").focus();
  }

  return [fill(toolbar, controls(filters, by)), h("div", { class: "panel" }, list)];
}

export function searchBox(placeholder, value, search) {
  const typed = debounced(() => input.isConnected && search(input.value.trim()), TYPING_MS);
  const input = h("input", {
    type: "search",
    value,
    maxlength: 200,
    placeholder,
    "aria-label": t("Search"),
    "aria-keyshortcuts": "/",
    oninput: (event) => event.isComposing || typed(),
    oncompositionend: typed,
  });
  return h("div", { class: "search" }, icon("search"), input);
}

/** Calls `action` once the calls have paused for so long, unless `cancel` comes first. */
export function debounced(action, pauseMs) {
  let timer;
  const cancel = () => clearTimeout(timer);
  const call = () => {
    cancel();
    timer = setTimeout(action, pauseMs);
  };
  return Object.assign(call, { cancel });
}
