// A memory's events as sentences, newest first.

import { signed, t } from "../words.js";
import { changesBetween } from "../ui/difference.js";
import { h } from "../ui/dom.js";
import { badge, button, memoryLink, moment, quiet, quotation, reasons, row, stored } from "../ui/widgets.js";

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

/** Each gives an event's title and tone, or nothing if another event tells the same. `link` leads to another memory. */
const TELLINGS = {
  WriteProposed: () => null,
  CandidateChecked: () => [t("Checked against its source")],
  VerdictReached: ({ verdict }) => CHANGES[verdict] && [CHANGES[verdict]],
  ConsentGiven: () => [t("An owner consented"), "good"],
  MemoryStored: () => [t("Stored"), "accent"],
  MemoryUpdated: () => [t("Corrected"), "accent"],
  MemorySuperseded: ({ by, item_id }, id, link) =>
    by === id ? [link(item_id, t("Replaced an older memory"))] : [link(by, t("Superseded")), "warn"],
  SupersessionUndone: () => [t("No longer superseded"), "good"],
  ComparisonRequested: () => null,
  ComparisonCompleted: ({ model }) => model && [t("Compared with similar memories")],
  ChangeDismissed: ({ by, item_id }, id, link) => [
    link(by === id ? item_id : by, t("Found to be true beside another memory")),
  ],
  MemoryForgotten: ({ cause, item_id, merged_into }, id, link) => {
    if (merged_into === id) return [link(item_id, t("Took in another memory"))];
    return [merged_into ? link(merged_into, CAUSES.merged) : CAUSES[cause], "warn"];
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
  FeedbackWithdrawn: ({ outcome }) => [t("A report of {outcome} was taken back", { outcome: signed(outcome) })],
};

export function timeline({ memory, versions, events, links }) {
  const link = (id, title) =>
    links[id] === "erased" ? [title, " ", badge(t("The other memory has been erased"))] : memoryLink(id, title);
  // A version that gives no time is true since the memory was added.
  const whole = versions.map((version) => ({ ...version, occurred_at: version.occurred_at ?? memory.created_at }));
  const wordings = whole
    .map((version, index) =>
      index ? () => changesBetween(whole[index - 1], version) : () => quotation(version.content),
    )
    .values();
  const verdicts = events.filter((event) => event.type === "VerdictReached");
  const entries = [];
  for (const event of events) {
    const telling = (TELLINGS[event.type] ?? (() => [event.type]))(event.details, memory.id, link);
    if (!telling) continue;
    const wrote = event.type === "MemoryStored" || event.type === "MemoryUpdated";
    const verdict = (wrote || verdicts.includes(event)) && verdicts.find((each) => each.position === event.position);
    entries.push({ event, telling, wording: wrote && wordings.next().value, rules: verdict?.details?.reasons ?? [] });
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

function entry({ event, telling: [title, tone], wording, rules }) {
  const by = quiet(stored(event.author ?? event.actor), " · ", moment(event.at));
  return h(
    "li",
    { class: tone },
    row(h("b", null, title), reasons(rules), h("span", { class: "gap" }), by),
    wording && wording(),
    event.reason && h("p", { class: "quiet" }, t("Reason"), ": ", stored(event.reason)),
  );
}
