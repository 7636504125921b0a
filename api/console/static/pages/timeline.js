// A memory's events as sentences, newest first.

import { signed, t } from "../words.js";
import { h } from "../ui/dom.js";
import { button, memoryLink, moment, quiet, reasons, row, stored } from "../ui/widgets.js";

const AT_FIRST = 15;
const CAUSES = {
  asked: t("Forgotten"),
  faded: t("Faded, as its score fell too low"),
  expired: t("Expired"),
  merged: t("Merged into another memory"),
};
const USES = { idle: t("Fell idle"), occasional: t("In occasional use"), regular: t("In regular use") };
const CHANGES = {
  stored: null,
  duplicate: t("Proposed again"),
  rejected: t("A change was refused"),
  needs_consent: t("Held for consent"),
};

/** Each gives an event's title and tone, or nothing if another event tells the same. */
const TELLINGS = {
  WriteProposed: () => null,
  CandidateChecked: () => [t("Checked against its source")],
  VerdictReached: ({ verdict }) => CHANGES[verdict] && [CHANGES[verdict]],
  ConsentGiven: () => [t("An owner consented"), "good"],
  MemoryStored: () => [t("Stored"), "accent"],
  MemoryUpdated: () => [t("Corrected"), "accent"],
  MemorySuperseded: ({ by, item_id }, id) =>
    by === id ? [memoryLink(item_id, t("Replaced an older memory"))] : [memoryLink(by, t("Superseded")), "warn"],
  SupersessionUndone: () => [t("Made current again"), "good"],
  MemoryForgotten: ({ cause, item_id, merged_into }, id) => {
    if (merged_into === id) return [memoryLink(item_id, t("Took in another memory"))];
    return [merged_into ? memoryLink(merged_into, CAUSES.merged) : CAUSES[cause], "warn"];
  },
  MemoryRestored: () => [t("Restored"), "good"],
  FileLineChanged: () => null,
  PinChanged: ({ pinned }) => [pinned ? t("Pinned") : t("Unpinned")],
  UseAssessed: ({ use }) => [USES[use]],
  TaskStateChanged: ({ closed }) => [closed ? t("Closed") : t("Reopened")],
  FeedbackGiven: ({ outcome }) => [
    t("Feedback of {outcome}", { outcome: signed(outcome) }),
    outcome < 0 ? "bad" : "good",
  ],
};

export function timeline({ memory, versions, events }) {
  const wordings = versions.values();
  const verdicts = events.filter((event) => event.type === "VerdictReached");
  const entries = [];
  for (const event of events) {
    const telling = (TELLINGS[event.type] ?? (() => [event.type]))(event.details, memory.id);
    if (!telling) continue;
    const wrote = event.type === "MemoryStored" || event.type === "MemoryUpdated";
    const verdict = (wrote || verdicts.includes(event)) && verdicts.find((each) => each.position === event.position);
    entries.push({ event, telling, version: wrote && wordings.next().value, rules: verdict?.details?.reasons ?? [] });
  }
  entries.reverse();
  const list = h("ol", { class: "timeline" }, entries.slice(0, AT_FIRST).map(entry));
  const showRest = () => {
    list.append(...entries.slice(AT_FIRST).map(entry));
    more.remove();
  };
  const more = h("footer", null, button(t("Show all {n} events", { n: entries.length }), showRest));
  return [list, entries.length > AT_FIRST && more];
}

function entry({ event, telling: [title, tone], version, rules }) {
  const by = quiet(stored(event.author ?? event.actor), " · ", moment(event.at));
  return h(
    "li",
    { class: tone },
    row(h("b", null, title), reasons(rules), h("span", { class: "gap" }), by),
    version && h("blockquote", { tabindex: 0 }, stored(version.content)),
    event.reason && h("p", { class: "quiet" }, t("Reason"), ": ", stored(event.reason)),
  );
}
