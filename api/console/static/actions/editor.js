// The form for adding and correcting a memory. The gate may refuse what it sends, and then the input stays.

import { get, parseJson, patch, post, session } from "../api.js";
import { Problem } from "../problems.js";
import { NOT_RECALLED, TYPES, reason, replaced } from "../vocabulary.js";
import { localInput, t } from "../words.js";
import { dialog, toast } from "../ui/dialogs.js";
import { changesBetween } from "../ui/difference.js";
import { h } from "../ui/dom.js";
import { domainMeant, knownDomains } from "../ui/domains.js";
import { timeInput } from "../ui/forms.js";
import { field, memoryLink, notice, reasons, row, select, stored } from "../ui/widgets.js";
import { countWaiting } from "./consent.js";

const asTime = (text) => (text ? new Date(text).toISOString() : null);
const READERS = {
  key: (text) => text.trim() || null,
  occurred_at: asTime,
  expires_at: asTime,
  attributes: asAttributes,
};

export function addMemory(chosen) {
  const allowed = session.status.domains ?? knownDomains.map(({ name }) => name);
  const fallback = allowed.length === 1 || session.status.domains ? allowed[0] : "general";
  const form = memoryForm({ content: "", type: "fact", attributes: {}, domain: chosen === "*" ? fallback : chosen });
  const submit = async () => {
    const domain = domainMeant(form.controls.domain.value);
    if (domain === "*")
      throw new Problem(422, t("A memory goes into one domain, so * can't be used."), { field: "domain" });
    const verdict = await post("memories", { ...form.changes(), domain });
    return judged(verdict, ({ id }) => (location.hash = `#/memories/${id}`));
  };
  dialog(t("Add a memory"), form.fields, { verb: t("Save"), submit, unsaved: form.isTouched });
}

export function editMemory(memory, refresh) {
  const form = memoryForm(memory);
  const path = `memories/${memory.id}`;
  let seen = memory;

  async function submit() {
    const changes = form.changes();
    if (Object.keys(changes).every((name) => name === "reason")) {
      return changes.reason && notice("warn", t("Nothing has been changed, so there is nothing to give a reason for."));
    }
    try {
      return judged(await patch(path, { ...changes, if_version: seen.version }), refresh);
    } catch (problem) {
      if (problem.status !== 409) throw problem;
      return overtaken();
    }
  }

  /** Shows what someone else has changed. Only once the reader has seen that does Save write over it. */
  async function overtaken() {
    const before = seen;
    const [history] = await Promise.all([get(`${path}/history`), refresh()]);
    if (history.memory.state === "forgotten") {
      return notice("warn", t("It was forgotten while you were editing. Restore it before you change it."));
    }
    seen = history.memory;
    return notice(
      "warn",
      h("b", null, t("Not saved: {author} changed this while you were editing.", seen)),
      changesBetween(before, seen),
      t("If you save again, each field that you changed is overwritten with yours."),
    );
  }

  dialog(t("Edit the memory"), form.fields, { verb: t("Save"), submit, unsaved: form.isTouched });
}

/** Acts on the gate's verdict, and gives what the dialog must show if the reader should try again. */
function judged(verdict, onstored) {
  if (verdict.status === "rejected") {
    return notice("bad", h("b", null, t("The gate refused this.")), row(reasons(verdict.reasons)));
  }
  if (verdict.status === "duplicate") {
    const twin = verdict.memory && memoryLink(verdict.memory.id, stored(verdict.memory.content, "two-lines"));
    const known = h("b", null, t("This is already known."));
    return notice("warn", known, twin || row(reasons(verdict.reasons)), NOT_RECALLED[verdict.memory?.state]);
  }
  if (verdict.status === "stored") {
    const held = verdict.proposal_id && t("Part of it is sensitive, and waits in Review for an owner's consent.");
    const masks = verdict.reasons.map(reason);
    toast([t("Saved."), ...masks, held, NOT_RECALLED[verdict.memory.state], replaced(verdict.superseded)]);
    onstored(verdict.memory);
  } else {
    toast(t("This is sensitive, so it waits in Review for an owner's consent."));
  }
  countWaiting();
  return null;
}

function memoryForm(memory) {
  const text = (value, more) => h("input", { type: "text", value, maxlength: 200, autocomplete: "off", ...more });
  const time = (value) => timeInput({ value: localInput(value) });
  const attributes = Object.keys(memory.attributes).length ? JSON.stringify(memory.attributes, null, 2) : "";
  const destination = h("span");
  const oninput = ({ target }) => (destination.textContent = domainAdvice(target.value));
  const controls = {
    content: h("textarea", { rows: 4, required: true, autofocus: true, dir: "auto" }, memory.content),
    type: select(t("Type"), Object.entries(TYPES), memory.type),
    domain: text(memory.domain, { required: true, list: "domains", disabled: Boolean(memory.id), oninput }),
    key: text(memory.key),
    occurred_at: time(memory.occurred_at),
    expires_at: time(memory.expires_at),
    attributes: h("textarea", { rows: 3, class: "mono", spellcheck: "false" }, attributes),
    reason: text("", { maxlength: 2000 }),
  };
  for (const [name, control] of Object.entries(controls)) control.name = name;
  const pair = (...fields) => h("div", { class: "pair" }, fields);
  const advice = memory.id
    ? t("Editing corrects a mistake. If the fact has changed, add a new memory on the same key.")
    : t("One statement that stands on its own.");
  const fields = [
    field(t("Content"), controls.content, advice),
    pair(field(t("Type"), controls.type), field(t("Domain"), controls.domain, destination)),
    h(
      "datalist",
      { id: "domains" },
      knownDomains.map(({ name }) => h("option", { value: name })),
    ),
    field(t("Key"), controls.key, t("Its topic, such as ci.provider. A newer fact on a key supersedes the older.")),
    field(t("Reason"), controls.reason, t("Optional. It goes into the timeline.")),
    h(
      "details",
      null,
      h("summary", null, t("Times and attributes")),
      pair(field(t("True since"), controls.occurred_at), field(t("Expires"), controls.expires_at)),
      field(t("Attributes"), controls.attributes, t("A JSON object.")),
    ),
  ];
  // Only what was touched is sent: an input rounds times and line ends, and others may have changed the rest.
  const before = new Map(Object.values(controls).map((control) => [control, control.value]));
  const touched = () => Object.values(controls).filter((control) => control.value !== before.get(control));
  const changes = () =>
    Object.fromEntries(touched().map(({ name, value }) => [name, (READERS[name] ?? String)(value)]));
  return { controls, fields, changes, isTouched: () => touched().length > 0 };
}

function domainAdvice(typed) {
  const name = domainMeant(typed);
  if (!name) return "";
  if (!knownDomains.some((domain) => domain.name === name)) return t("This makes a new domain.");
  return name === typed ? "" : t("It goes into {name}.", { name });
}

function asAttributes(text) {
  let value;
  try {
    value = parseJson(text.trim() || "{}");
  } catch {
    throw new Problem(422, t("The attributes are not valid JSON."), { field: "attributes" });
  }
  if (JSON.stringify(value).startsWith("{")) return value;
  throw new Problem(422, t("Write them as names and values between braces."), { field: "attributes" });
}
