// The parts that pages are made of.

import { CATEGORIES, PARTS, STATES, reason } from "../vocabulary.js";
import { date, dateTime, number, t } from "../words.js";
import { h, icon } from "./dom.js";
import { kept } from "./places.js";

const BEFORE_A_MATCH = 40;
const AFTER_A_MATCH = 400;

export function page(title, lead, actions, ...content) {
  document.title = `${title} · Daicho`;
  const heading = h("div", null, h("h1", null, title), h("p", { class: "quiet" }, lead));
  return h("div", { class: "page" }, h("header", null, heading, row(actions)), content);
}

export function panel(title, aside, ...content) {
  return h("section", { class: "panel", "aria-label": title }, h("header", null, h("h2", null, title), aside), content);
}

export function row(...children) {
  return h("div", { class: "row" }, children);
}

export function padded(...children) {
  return h("div", { class: "padded" }, children);
}

/** Text that someone stored. Its direction marks and long words stay inside it. */
export function stored(text, more = "") {
  return h("bdi", { class: `stored ${more}` }, text);
}

/** The part of a stored text round the first of these words, which is marked. */
export function excerpt(text, words) {
  const [word] = words.split(/\s+/);
  const found = new RegExp(
    word.replace(/[^\p{L}\p{N}]/gu, (mark) => `\\u{${mark.codePointAt(0).toString(16)}}`),
    "iu",
  ).exec(text);
  const flat = (part) => part.replace(/\s+/g, " ").toWellFormed();
  if (!found) return stored(flat(text.slice(0, AFTER_A_MATCH)), "two-lines");
  const [start, end] = [Math.max(0, found.index - BEFORE_A_MATCH), found.index + found[0].length];
  const [before, after] = [text.slice(start, found.index), text.slice(end, end + AFTER_A_MATCH)].map(flat);
  return stored([start > 0 && "…", before, h("mark", null, found[0]), after], "two-lines");
}

export function quiet(...children) {
  return h("span", { class: "quiet" }, children);
}

export function code(text) {
  return h("code", { dir: "auto" }, text);
}

export function badge(text, tone = "") {
  return h("span", { class: `badge ${tone}` }, text);
}

export function reasons(ids) {
  return ids.map((id) => badge(reason(id), id.startsWith("masked:") ? "" : "warn"));
}

export function day(time) {
  return h("time", { datetime: time, title: dateTime(time) }, date(time));
}

export function moment(time) {
  return h("time", { datetime: time, title: time }, dateTime(time));
}

export function memoryLink(id, ...children) {
  return itemLink("memory", id, children);
}

/** A message's page is its conversation, opened at it. */
export function itemLink(kind, id, ...children) {
  const page = { memory: "memories", message: "conversations", document: "documents" }[kind];
  return h("a", { href: `#/${page}/${encodeURIComponent(id)}` }, children);
}

/** A page about one item, with the way back to its list. */
export function itemPage(title, list, listTitle, ...content) {
  document.title = `${title} · Daicho`;
  return h("div", { class: "page" }, h("a", { class: "back", href: `#/${list}` }, icon("back"), listTitle), content);
}

export function items(entries) {
  return h("ul", { class: "items" }, entries);
}

export function quotation(text) {
  return h("blockquote", { tabindex: 0 }, stored(text));
}

export function stateBadge(state) {
  return badge(STATES[state], { current: "good", forgotten: "warn" }[state]);
}

export function meter(score) {
  return h("span", { class: "meter" }, h("i", { style: { "--share": score } }), number(score, 2));
}

/** `key` is its shortcut. `name` lets the focus find it again after its part of the page is redrawn. */
export function button(label, onclick, { symbol, tone = "", key, name = label, ...more } = {}) {
  const properties = { type: "button", class: `button ${tone}`, onclick, "aria-keyshortcuts": key, "data-name": name };
  return h("button", { ...properties, ...more }, symbol && icon(symbol), label);
}

export function field(label, control, hint) {
  const labelled = h("label", null, h("span", null, label), control);
  return h("div", { class: "field" }, labelled, hint && h("small", { class: "quiet" }, hint));
}

export function checkbox(label, properties) {
  return h("label", { class: "check" }, h("input", { type: "checkbox", ...properties }), label);
}

/** `options` are pairs of a value and its label. */
export function select(label, options, chosen, onchange) {
  return h(
    "select",
    { "aria-label": label, onchange: onchange && ((event) => onchange(event.target.value)) },
    options.map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
  );
}

/** A choice among a few, as radio buttons, so the arrow keys move through it. */
export function segments(label, options, chosen, onchange) {
  const choice = ([value, text]) => {
    const radio = h("input", {
      type: "radio",
      name: label,
      checked: value === chosen,
      onchange: () => onchange(value),
    });
    return h("label", null, radio, text);
  };
  return h("div", { class: "segments", role: "radiogroup", "aria-label": label }, options.map(choice));
}

/** Each column is a heading, a function from a record to its cell, and perhaps a class. */
export function table(records, ...columns) {
  const head = columns.map(([heading, , style]) => h("th", { scope: "col", class: style }, heading));
  const cells = (record) => columns.map(([, cell, style]) => h("td", { class: style }, cell(record)));
  const body = records.map((record) => h("tr", null, cells(record)));
  return h(
    "div",
    { class: "scrolls" },
    h("table", null, h("thead", null, h("tr", null, head)), h("tbody", null, body)),
  );
}

/** Pairs of a name and a value. One with no value is left out. */
export function facts(...pairs) {
  const given = pairs.filter(([, value]) => value);
  return h(
    "dl",
    { class: "facts" },
    given.map(([name, value]) => [h("dt", null, name), h("dd", null, value)]),
  );
}

/** Each is a name, a figure, and perhaps a note and a tone. */
export function tiles(...figures) {
  const tile = ([name, figure, note, tone = ""]) =>
    h("div", { class: `tile ${tone}` }, h("dt", null, name), h("dd", null, h("b", null, figure), note && quiet(note)));
  return h("dl", { class: "tiles" }, figures.map(tile));
}

export function notice(tone, ...content) {
  const role = tone === "bad" ? "alert" : "status";
  return h(
    "div",
    { class: `notice ${tone}`, role },
    icon({ good: "check", accent: "info" }[tone] ?? "alert"),
    h("div", null, content),
  );
}

/** A notice of a failure, perhaps under the name of the field at fault. */
export function trouble(problem, title) {
  return notice("bad", title && h("b", null, title), problem.message, nodeSays(problem));
}

export function nodeSays({ detail, requestId }) {
  const words = h("p", { lang: "en" }, detail, " ", requestId && code(requestId));
  return detail && h("details", { class: "said" }, h("summary", null, t("The node's own words")), words);
}

/** What the node says is failing, by the part that it affects. */
export function problems(byPart) {
  return Object.entries(byPart).map(([part, problem]) =>
    notice("bad", h("b", null, PARTS[part] ?? part), h("span", { lang: "en" }, problem)),
  );
}

/** Says what an agent is not given until an owner consents. `counts` is by category. */
export function withheld(counts = {}) {
  const what = Object.entries(counts).map(([name, n]) => badge(`${CATEGORIES[name] ?? name} ${number(n)}`, "warn"));
  const review = h("a", { href: "#/review", onclick: () => (kept("review", {}).queue = "needs_consent") }, t("Review"));
  return what.length > 0 && notice("warn", row(t("Withheld until an owner consents:"), what, review));
}

export function empty(symbol, title, advice, action) {
  return h("div", { class: "empty" }, icon(symbol), h("h3", null, title), h("p", { class: "quiet" }, advice), action);
}

export function failure(problem, retry) {
  const titles = { 0: t("No connection"), 403: t("Your key may not see this"), 404: t("Not found") };
  const again = ![403, 404].includes(problem.status) && button(t("Try again"), retry);
  const title = titles[problem.status] ?? t("This could not be loaded");
  const shown = empty("alert", title, problem.message, [nodeSays(problem), again]);
  return h("div", { class: "failure", role: "alert" }, shown);
}
