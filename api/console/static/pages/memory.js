// One memory: what it says, where it came from, what happened to it, and where it was used.

import { absent, get, may, patch, post } from "../api.js";
import { TYPES } from "../vocabulary.js";
import { plural, signed, t } from "../words.js";
import { editMemory } from "../actions/editor.js";
import { erase, forget, restore } from "../actions/removal.js";
import { acting, toast } from "../ui/dialogs.js";
import { h, icon } from "../ui/dom.js";
import { loaded } from "../ui/loading.js";
import * as ui from "../ui/widgets.js";
import { stateBadge } from "./memories.js";
import { timeline } from "./timeline.js";

const MOST_SOURCES = 20;
const MOST_RECALLS = 20;
const ORIGINS = {
  written: t("Written directly"),
  extracted: t("Drawn from a conversation"),
  imported: t("Imported"),
  consolidated: t("Summed up from other memories"),
};

export function memoryPage(id) {
  document.title = `${t("Memory")} · Daicho`;
  const back = h("a", { class: "back", href: "#/memories" }, icon("back"), t("Memories"));
  return h(
    "div",
    { class: "page" },
    back,
    loaded(() => load(id), draw),
  );
}

/** The buttons that report a memory as helpful or wrong. */
export function feedback(id, refresh) {
  const report = (outcome) =>
    acting(async () => {
      await post("feedback", { memory_ids: [id], outcome });
      await refresh();
      toast(outcome > 0 ? t("Reported as helpful. Its score rises.") : t("Reported as wrong. Its score falls."));
    });
  return [
    ui.button(t("Helpful"), report(1), { symbol: "helped", name: `helped ${id}` }),
    ui.button(t("Wrong"), report(-1), { symbol: "wrong", name: `wrong ${id}` }),
  ];
}

async function load(id) {
  const [history, uses] = await Promise.all([
    get(`memories/${id}/history`),
    get(`memories/${id}/recalls`, { limit: MOST_RECALLS }),
  ]);
  const each = (ids, path) => Promise.all(ids.slice(0, MOST_SOURCES).map((one) => get(path(one)).catch(absent)));
  const { message_ids, derived_from } = history.memory.source;
  const [turns, parts] = await Promise.all([
    each(message_ids, (message) => `messages/${message}`),
    each(derived_from, (part) => `memories/${part}/history`),
  ]);
  return { history, uses, turns: turns.filter(Boolean), parts: parts.filter(Boolean) };
}

function draw({ history, uses, turns, parts }, refresh) {
  const { memory } = history;
  const successor = memory.superseded_by && ui.memoryLink(memory.superseded_by, t("See what replaces it"));
  const head = h(
    "div",
    { class: "panel statement" },
    ui.row(
      stateBadge(memory.state),
      ui.badge(TYPES[memory.type]),
      memory.pinned && ui.badge([icon("pin"), t("Pinned")], "accent"),
      successor,
    ),
    h("h1", { class: memory.content.length > 300 ? "long" : null }, ui.stored(memory.content)),
    may("agent") && actions(memory, refresh),
  );
  const story = h(
    "div",
    { class: "stack" },
    ui.panel(t("Source"), ui.quiet(ORIGINS[memory.source.origin]), sources(memory.source, turns, parts)),
    ui.panel(t("Timeline"), null, timeline(history)),
    ui.panel(t("Recalls"), ui.quiet(plural(uses.total, "{n} recall", "{n} recalls")), recalls(uses)),
  );
  return h("div", { class: "stack" }, head, h("div", { class: "columns" }, story, details(memory)));
}

function actions(memory, refresh) {
  const { id, state } = memory;
  const change = (changes) => acting(() => patch(`memories/${id}`, changes).then(refresh));
  const live = state !== "forgotten";
  const pin = { symbol: "pin", key: "p", name: "pin" };
  const close = { symbol: "check", name: "close" };
  const leave = () => location.replace("#/memories");
  return ui.row(
    live && [
      ui.button(t("Edit"), () => editMemory(memory, refresh), { symbol: "edit", key: "e" }),
      ui.button(memory.pinned ? t("Unpin") : t("Pin"), change({ pinned: !memory.pinned }), pin),
      memory.type === "task" &&
        ui.button(state === "closed" ? t("Reopen") : t("Mark as done"), change({ closed: state !== "closed" }), close),
      feedback(id, refresh),
    ],
    h("span", { class: "gap" }),
    (!live || state === "superseded") &&
      ui.button(
        t("Restore"),
        acting(() => restore(id, refresh)),
        { symbol: "restore", name: "hide" },
      ),
    live &&
      ui.button(
        t("Forget"),
        acting(() => forget(id, refresh)),
        { symbol: "forget", key: "f", name: "hide" },
      ),
    may("owner") &&
      ui.button(
        t("Erase"),
        acting(() => erase(id, leave)),
        { symbol: "erase", tone: "risky" },
      ),
  );
}

function sources(source, turns, parts) {
  const turn = (message) =>
    h(
      "li",
      null,
      ui.row(
        h("b", null, ui.stored(message.name ?? message.role)),
        ui.quiet(ui.moment(message.timestamp)),
        place(message),
      ),
      h("blockquote", { tabindex: 0 }, ui.stored(message.content)),
    );
  const part = ({ memory }) => h("li", null, ui.memoryLink(memory.id, ui.stored(memory.content, "two-lines")));
  const hidden = source.message_ids.length + source.derived_from.length - turns.length - parts.length;
  if (turns.length || parts.length) {
    const more = hidden > 0 && h("li", null, ui.quiet(t("and {n} more", { n: hidden })));
    return h("ul", { class: "items" }, turns.map(turn), parts.map(part), more);
  }
  if (!source.turn_ids.length) return ui.padded(ui.quiet(t("Its writer named no turn of a conversation.")));
  return ui.padded(ui.row(place(source), ui.quiet(t("This turn was never ingested, or has been forgotten."))));
}

function place({ session_id, turn_id }) {
  return ui.code([session_id, turn_id].filter(Boolean).join(" / "));
}

function recalls({ recalls: uses, total }) {
  if (!total) return ui.padded(ui.quiet(t("No recall has returned this memory yet.")));
  const outcome = ({ outcome: value }) => (value === null ? "–" : ui.badge(signed(value), value < 0 ? "bad" : "good"));
  return [
    ui.table(
      uses,
      [t("When"), (use) => ui.moment(use.at)],
      [t("Recall id"), (use) => ui.code(use.recall_id), "wide-only"],
      [t("Rank"), (use) => `${use.rank} / ${use.hits}`, "figure"],
      [t("Tokens"), (use) => use.tokens, "figure"],
      [t("Feedback"), outcome, "figure"],
    ),
    total > uses.length && h("footer", null, ui.quiet(t("and {n} more", { n: total - uses.length }))),
  ];
}

function details(memory) {
  const attributes = Object.keys(memory.attributes).length > 0 && JSON.stringify(memory.attributes, null, 2);
  const facts = ui.facts(
    [t("Score"), ui.meter(memory.score)],
    [t("Domain"), ui.stored(memory.domain)],
    [t("Key"), memory.key && ui.code(memory.key)],
    [t("Author"), ui.stored(memory.author)],
    [t("True since"), ui.moment(memory.occurred_at)],
    [t("Expires"), memory.expires_at && ui.moment(memory.expires_at)],
    [t("Added"), ui.moment(memory.created_at)],
    [t("Version"), memory.version],
    [t("Id"), ui.code(memory.id)],
  );
  return ui.panel(t("Details"), null, ui.padded(facts, attributes && h("pre", { tabindex: 0 }, attributes)));
}
