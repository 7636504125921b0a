// The list of memories. The node filters and pages, so the browser never holds more than one page.

import { may } from "../api.js";
import { STATES, TYPES } from "../vocabulary.js";
import { plural, t } from "../words.js";
import { addMemory } from "../actions/editor.js";
import { h, icon } from "../ui/dom.js";
import { domainSelect } from "../ui/domains.js";
import { Pager, loaded } from "../ui/loading.js";
import { badge, button, code, day, empty, memoryLink, meter, page, select, stored, table } from "../ui/widgets.js";

const PAGE_SIZE = 50;
const TYPING_MS = 200;
const UNFILTERED = { contains: "", domain: "*", type: "", state: "current", pinned: "" };

const filters = { ...UNFILTERED };
const pager = new Pager();

export function memoriesPage() {
  const lead = h("span", null, "\u00a0");
  const add = () =>
    button(t("Add a memory"), () => addMemory(filters.domain), { symbol: "add", tone: "primary", key: "n" });
  const list = loaded(
    () => pager.fetch("memories", { ...filters, newest_first: true, limit: PAGE_SIZE }),
    ({ memories, cursor }, refresh) => [memories.length ? rows(memories) : nothing(), pager.controls(cursor, refresh)],
  );
  const filterBy = (name) => (value) => {
    filters[name] = value;
    pager.rewind();
    list.refresh();
  };

  function nothing() {
    if (Object.keys(filters).some((name) => filters[name] !== UNFILTERED[name])) {
      const advice = t("Search finds the words as written. To search by meaning, use the playground.");
      return empty("search", t("No memory matches"), advice, button(t("Clear the filters"), clear));
    }
    const advice = t("What your agents remember will appear here, with where it came from.");
    return empty("memories", t("No memories yet"), advice, may("agent") && add());
  }

  function clear() {
    Object.assign(filters, UNFILTERED);
    pager.rewind();
    shown.replaceWith(memoriesPage());
    document.querySelector("input[type=search]").focus();
  }

  const toolbar = h(
    "div",
    { class: "toolbar", role: "search" },
    searchBox(filterBy("contains")),
    domainSelect(filters.domain, filterBy("domain"), (domains) => {
      const total = domains.reduce((sum, domain) => sum + domain.memories, 0);
      lead.textContent = plural(total, "{n} current memory", "{n} current memories");
    }),
    select(t("Type"), [["", t("All types")], ...Object.entries(TYPES)], filters.type, filterBy("type")),
    select(t("State"), [...Object.entries(STATES), ["all", t("All states")]], filters.state, filterBy("state")),
    pinnedOnly(filterBy("pinned")),
  );
  const shown = page(t("Memories"), lead, may("agent") && add(), toolbar, h("div", { class: "panel" }, list));
  return shown;
}

export function stateBadge(state) {
  return badge(STATES[state], { current: "good", forgotten: "warn" }[state]);
}

function searchBox(search) {
  let timer;
  const typed = (event) => {
    clearTimeout(timer);
    if (!event.isComposing) timer = setTimeout(() => search(event.target.value.trim()), TYPING_MS);
  };
  const input = h("input", {
    type: "search",
    value: filters.contains,
    maxlength: 200,
    placeholder: t("Search content and keys"),
    "aria-label": t("Search"),
    "aria-keyshortcuts": "/",
    oninput: typed,
    oncompositionend: typed,
  });
  return h("div", { class: "search" }, icon("search"), input);
}

function pinnedOnly(filter) {
  const onchange = (event) => filter(event.target.checked || "");
  const box = h("input", { type: "checkbox", checked: Boolean(filters.pinned), onchange });
  return h("label", { class: "check" }, box, t("Pinned"));
}

function rows(memories) {
  const summary = (memory) => [
    memoryLink(memory.id, stored(memory.content, "two-lines")),
    memory.pinned && badge([icon("pin"), t("Pinned")], "accent"),
    memory.state !== "current" && stateBadge(memory.state),
    memory.key && code(memory.key),
  ];
  return table(
    memories,
    [t("Memory"), (memory) => h("div", { class: "row" }, summary(memory)), "main"],
    [t("Type"), (memory) => TYPES[memory.type], "wide-only"],
    [t("Domain"), (memory) => stored(memory.domain, "one-line"), "wide-only"],
    [t("Score"), (memory) => meter(memory.score)],
    [t("Added"), (memory) => day(memory.created_at), "wide-only"],
  );
}
