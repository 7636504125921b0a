// The list of memories.

import { get, may } from "../api.js";
import { STATES, TYPES } from "../vocabulary.js";
import { plural, t } from "../words.js";
import { addMemory } from "../actions/editor.js";
import { h, icon } from "../ui/dom.js";
import { domainSelect } from "../ui/domains.js";
import { filteredList, searchBox } from "../ui/filters.js";
import { kept } from "../ui/places.js";
import * as ui from "../ui/widgets.js";

const PAGE_SIZE = 50;
const UNFILTERED = { contains: "", domain: "*", type: "", state: "current", pinned: "" };

export function memoriesPage() {
  const lead = h("span", null, "\u00a0");
  const onlisted = (domains) =>
    (lead.textContent = plural(total(domains, "memories"), "{n} current memory", "{n} current memories"));
  const controls = (filters, by) => [
    searchBox(t("Search content and keys"), filters.contains, by("contains")),
    domainSelect(filters.domain, by("domain"), { counted: "memories", onlisted }),
    ui.select(t("Type"), [["", t("All types")], ...Object.entries(TYPES)], filters.type, by("type")),
    ui.select(t("State"), [...Object.entries(STATES), ["all", t("All states")]], filters.state, by("state")),
    ui.checkbox(t("Pinned"), {
      checked: Boolean(filters.pinned),
      onchange: ({ target }) => by("pinned")(target.checked || ""),
    }),
  ];
  const list = filteredList("memories", UNFILTERED, { controls, load, draw, nothing, noMatch: t("No memory matches") });
  return ui.page(t("Memories"), lead, addButton(), list);
}

/** An empty list also finds out what else there is, since recall finds that too. */
async function load(pager, filters) {
  const page = await pager.fetch("memories", { ...filters, newest_first: true, limit: PAGE_SIZE });
  if (page.memories.length) return page;
  const [{ domains }, past] = await Promise.all([
    get("domains"),
    get("memories", { domain: "*", state: "all", limit: 1 }),
  ]);
  return { ...page, domains, hasPast: past.memories.length > 0 };
}

function nothing({ domains, hasPast }) {
  const [messages, documents] = [total(domains, "messages"), total(domains, "documents")];
  if (!messages && !documents && !hasPast) {
    const advice = t("What your agents remember will appear here, with where it came from.");
    return ui.empty("memories", t("No memories yet"), advice, addButton());
  }
  const link = (href, label) => h("a", { class: "button", href }, label);
  const advice = [
    messages + documents > 0 && t("Your agents can still recall what these hold."),
    hasPast && t("Choose another state to see the earlier ones."),
  ];
  return ui.empty(
    "memories",
    t("No current memories"),
    advice.filter(Boolean).join(" "),
    ui.row(
      messages > 0 && link("#/conversations", plural(messages, "{n} message", "{n} messages")),
      documents > 0 && link("#/documents", plural(documents, "{n} document", "{n} documents")),
    ),
  );
}

function total(domains, counted) {
  return domains.reduce((sum, domain) => sum + domain[counted], 0);
}

function addButton() {
  const add = () => addMemory(kept("memories", UNFILTERED).domain);
  return may("agent") && ui.button(t("Add a memory"), add, { symbol: "add", tone: "primary", key: "n" });
}

function draw({ memories }) {
  const summary = (memory) =>
    ui.row(
      ui.memoryLink(memory.id, ui.stored(memory.content, "two-lines")),
      memory.pinned && ui.badge([icon("pin"), t("Pinned")], "accent"),
      memory.state !== "current" && ui.stateBadge(memory.state),
      memory.key && ui.code(memory.key),
    );
  return (
    memories.length > 0 &&
    ui.table(
      memories,
      [t("Memory"), summary, "main"],
      [t("Type"), (memory) => TYPES[memory.type], "wide-only"],
      [t("Domain"), (memory) => ui.stored(memory.domain, "one-line"), "wide-only"],
      [t("Score"), (memory) => ui.meter(memory.score)],
      [t("Added"), (memory) => ui.day(memory.created_at), "wide-only"],
    )
  );
}
