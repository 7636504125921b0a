// One memory: what it says, where it came from, what happened to it, and where it was used.

import { absent, get, may, patch } from "../api.js";
import { NOT_RECALLED, STATES, TYPES, speaker } from "../vocabulary.js";
import { plural, signed, t } from "../words.js";
import { editMemory } from "../actions/editor.js";
import { eraseButton } from "../actions/erasure.js";
import { feedbackButtons } from "../actions/feedback.js";
import { forgetButton, restoreButton } from "../actions/forgetting.js";
import { acting } from "../ui/dialogs.js";
import { h, icon } from "../ui/dom.js";
import { loaded } from "../ui/loading.js";
import * as ui from "../ui/widgets.js";
import { timeline } from "./timeline.js";

const MOST_SOURCES = 20;
const MOST_RECALLS = 20;
const ORIGINS = {
  written: t("Written directly"),
  extracted: t("Drawn from a conversation"),
  imported: t("Imported"),
  consolidated: t("Summed up from other memories"),
};
const ABSENCES = {
  erased: t("This turn has been erased."),
  forgotten: t("This turn has been forgotten."),
  unknown: t("This turn is not stored. It was not ingested, or the gate refused it or holds it."),
};

export function memoryPage(id) {
  return ui.itemPage(
    t("Memory"),
    "memories",
    t("Memories"),
    loaded(() => load(id), draw),
  );
}

async function load(id) {
  const [history, uses] = await Promise.all([
    get(`memories/${id}/history`),
    get(`memories/${id}/recalls`, { limit: MOST_RECALLS }),
  ]);
  const each = (ids, states, path) => {
    const shown = ids.filter((one) => states.includes(history.links[one])).slice(0, MOST_SOURCES);
    return Promise.all(shown.map((one) => get(path(one)).catch(absent)));
  };
  const { message_ids, derived_from } = history.memory.source;
  const [turns, parts] = await Promise.all([
    each(message_ids, ["current"], (message) => `messages/${message}`),
    each(derived_from, Object.keys(STATES), (part) => `memories/${part}/history`),
  ]);
  return { history, uses, turns: turns.filter(Boolean), parts: parts.filter(Boolean) };
}

function draw({ history, uses, turns, parts }, refresh) {
  const { memory, links } = history;
  const successor =
    links[memory.superseded_by] === "erased"
      ? ui.quiet(t("What replaced it has been erased."))
      : memory.superseded_by && ui.memoryLink(memory.superseded_by, t("See what replaces it"));
  const head = h(
    "div",
    { class: "panel statement" },
    ui.row(
      ui.stateBadge(memory.state),
      ui.badge(TYPES[memory.type]),
      memory.pinned && ui.badge([icon("pin"), t("Pinned")], "accent"),
      successor,
    ),
    h("h1", { class: memory.content.length > 300 ? "long" : null }, ui.stored(memory.content)),
    memory.state !== "current" && ui.quiet(NOT_RECALLED[memory.state]),
    may("agent") && actions(memory, refresh),
  );
  const story = h(
    "div",
    { class: "stack" },
    ui.panel(t("Source"), ui.quiet(ORIGINS[memory.source.origin]), sources(history, turns, parts)),
    ui.panel(t("Timeline"), null, timeline(history)),
    ui.panel(t("Recalls"), ui.quiet(plural(uses.total, "{n} recall", "{n} recalls")), recalls(uses)),
  );
  return h("div", { class: "stack" }, head, h("div", { class: "columns" }, story, details(memory)));
}

function actions(memory, refresh) {
  const { id, state } = memory;
  const item = { kind: "memory", id };
  const change = (changes) => acting(() => patch(`memories/${id}`, changes).finally(refresh));
  const live = state !== "forgotten";
  const pin = { symbol: "pin", key: "p", name: "pin" };
  const close = { symbol: "check", name: "close" };
  return ui.row(
    live && [
      ui.button(t("Edit"), () => editMemory(memory, refresh), { symbol: "edit", key: "e" }),
      ui.button(memory.pinned ? t("Unpin") : t("Pin"), change({ pinned: !memory.pinned }), pin),
      state === "closed" && ui.button(t("Reopen"), change({ closed: false }), close),
      state === "current" && memory.type === "task" && ui.button(t("Mark as done"), change({ closed: true }), close),
      feedbackButtons(memory, refresh),
    ],
    h("span", { class: "gap" }),
    (!live || state === "superseded") && restoreButton({ ...item, state }, refresh),
    live && forgetButton(item, refresh, { key: "f" }),
    may("owner") && eraseButton({ id }, () => location.replace("#/memories")),
  );
}

function sources({ memory: { source }, links }, turns, parts) {
  const turn = (message) =>
    h(
      "li",
      null,
      ui.row(
        h("b", null, ui.stored(speaker(message))),
        ui.quiet(ui.moment(message.timestamp)),
        ui.itemLink("message", message.id, place(message)),
      ),
      ui.quotation(message.content),
    );
  const part = ({ memory }) => h("li", null, ui.memoryLink(memory.id, ui.stored(memory.content, "two-lines")));
  const absence = (id) => {
    const where = links[id] === "forgotten" ? ui.itemLink("message", id, place(source)) : place(source);
    return h("li", null, ui.row(source.message_ids.length === 1 && where, ui.quiet(ABSENCES[links[id]])));
  };
  const missing = source.message_ids.filter((id) => links[id] in ABSENCES).slice(0, MOST_SOURCES);
  const entries = [...turns.map(turn), ...missing.map(absence), ...parts.map(part)];
  const rest = source.message_ids.length + source.derived_from.length - entries.length;
  if (entries.length) return ui.items([entries, rest > 0 && h("li", null, ui.quiet(t("and {n} more", { n: rest })))]);
  if (!source.turn_ids.length) return ui.padded(ui.quiet(t("Its writer named no turn of a conversation.")));
  return ui.padded(
    ui.row(place(source), ui.quiet(t("Its writer named this turn, which is not linked to a stored message."))),
  );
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
