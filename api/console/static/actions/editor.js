// The form for adding and correcting a memory. The gate may refuse what it sends, and then the input stays.

import { Problem, parseJson, patch, post } from "../api.js";
import { TYPES, reason } from "../vocabulary.js";
import { localInput, t } from "../words.js";
import { countWaiting } from "../pages/review.js";
import { dialog, toast } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { knownDomains } from "../ui/domains.js";
import { field, memoryLink, notice, reasons, row, select, stored } from "../ui/widgets.js";

const asTime = (text) => (text ? new Date(text).toISOString() : null);
const READERS = {
  key: (text) => text.trim() || null,
  occurred_at: asTime,
  expires_at: asTime,
  attributes: asAttributes,
};

export function addMemory(domain) {
  const fallback = knownDomains.length === 1 ? knownDomains[0].name : "general";
  const form = memoryForm({ content: "", type: "fact", attributes: {}, domain: domain === "*" ? fallback : domain });
  const submit = async () =>
    judged(await post("memories", { ...form.changes(), domain: form.controls.domain.value }), (memory) => {
      location.hash = `#/memories/${memory.id}`;
    });
  dialog(t("Add a memory"), form.fields, { verb: t("Save"), submit });
}

export function editMemory(memory, refresh) {
  const form = memoryForm(memory);
  const submit = async () => {
    const changes = form.changes();
    const changed = Object.keys(changes).some((name) => name !== "reason");
    return changed && judged(await patch(`memories/${memory.id}`, changes), refresh);
  };
  dialog(t("Edit the memory"), form.fields, { verb: t("Save"), submit });
}

/** Acts on the gate's verdict, and gives what the dialog must show if the reader should try again. */
function judged(verdict, onstored) {
  if (verdict.status === "rejected") {
    return notice("bad", h("b", null, t("The gate refused this.")), row(reasons(verdict.reasons)));
  }
  if (verdict.status === "duplicate") {
    const twin = verdict.memory && memoryLink(verdict.memory.id, stored(verdict.memory.content, "two-lines"));
    return notice("warn", h("b", null, t("This is already known.")), twin || row(reasons(verdict.reasons)));
  }
  if (verdict.status === "stored") {
    toast([t("Saved."), ...verdict.reasons.map(reason)].join(" "));
    onstored(verdict.memory);
  } else {
    toast(t("This is sensitive, so it waits in Review for an owner's consent."));
    countWaiting();
  }
  return null;
}

function memoryForm(memory) {
  const text = (value, more) => h("input", { type: "text", value, maxlength: 200, autocomplete: "off", ...more });
  const time = (value) => h("input", { type: "datetime-local", value: localInput(value), max: "9998-12-31T00:00" });
  const attributes = Object.keys(memory.attributes).length ? JSON.stringify(memory.attributes, null, 2) : "";
  const controls = {
    content: h("textarea", { rows: 4, required: true, autofocus: true, dir: "auto" }, memory.content),
    type: select(t("Type"), Object.entries(TYPES), memory.type),
    domain: text(memory.domain, { required: true, list: "domains", disabled: Boolean(memory.id) }),
    key: text(memory.key),
    occurred_at: time(memory.occurred_at),
    expires_at: time(memory.expires_at),
    attributes: h("textarea", { rows: 3, class: "mono", spellcheck: "false" }, attributes),
    reason: text("", { maxlength: 2000 }),
  };
  const pair = (...fields) => h("div", { class: "pair" }, fields);
  const advice = memory.id
    ? t("Editing corrects a mistake. If the fact has changed, add a new memory on the same key.")
    : t("One statement that stands on its own.");
  const fields = [
    field(t("Content"), controls.content, advice),
    pair(field(t("Type"), controls.type), field(t("Domain"), controls.domain)),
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
  const changes = () =>
    Object.fromEntries(
      Object.entries(controls)
        .filter(([, control]) => control.value !== before.get(control))
        .map(([name, control]) => [name, (READERS[name] ?? String)(control.value)]),
    );
  return { controls, fields, changes };
}

function asAttributes(text) {
  try {
    return parseJson(text.trim() || "{}");
  } catch {
    throw new Problem(422, t("The attributes are not valid JSON."));
  }
}
