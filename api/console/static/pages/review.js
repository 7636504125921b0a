// What the gate holds for consent or has refused, possible changes, and the receipts of erasures.

import { get, may } from "../api.js";
import { KINDS, VERDICTS } from "../vocabulary.js";
import { dateTime, number, t } from "../words.js";
import { consentButtons } from "../actions/consent.js";
import { eraseButton } from "../actions/erasure.js";
import { fill, h } from "../ui/dom.js";
import { Pager, loaded, polled } from "../ui/loading.js";
import { kept } from "../ui/places.js";
import * as ui from "../ui/widgets.js";
import { possibleChanges } from "./changes.js";

const PAGE_SIZE = 25;
const MOST_RECEIPTS = 100;
const QUEUES = [
  ["needs_consent", VERDICTS.needs_consent],
  ["changes", t("Possible changes")],
  ["rejected", VERDICTS.rejected],
  ["duplicate", t("Duplicates")],
  ["erasures", t("Erasures")],
];
const NOTHING = {
  needs_consent: [
    t("Nothing waits for consent"),
    t("Sensitive text is held here until an owner allows or declines it."),
  ],
  rejected: [
    t("Nothing was refused"),
    t("The gate refuses secrets and guesses, and lists them here with its reasons."),
  ],
  duplicate: [t("No duplicates"), t("A write that repeats a memory is listed here, and is not stored twice.")],
};
const SCOPES = {
  item: t("One item"),
  session: t("A session"),
  domain: t("A domain"),
  identity: t("Everything"),
  consent: t("Consent not given"),
  retention: t("Past retention"),
};

export function reviewPage() {
  const shown = kept("review", { queue: "needs_consent" });
  const pager = new Pager("review");
  const panel = h("div", { class: "panel" }, list(shown.queue, pager));
  const choose = ui.segments(t("Queue"), QUEUES, shown.queue, (queue) => {
    shown.queue = queue;
    pager.rewind();
    fill(panel, list(queue, pager));
  });
  const lead = t("What waits for an answer, what the gate did not store, and what was erased.");
  return ui.page(t("Review"), lead, null, ui.row(choose), panel);
}

function list(queue, pager) {
  if (queue === "changes") return possibleChanges(pager, { domain: "*" });
  if (queue === "erasures") return polled(loaded(() => get("erasures"), receipts));
  return loaded(
    () => pager.fetch("proposals", { status: queue, limit: PAGE_SIZE }),
    ({ proposals, cursor }, refresh) => [
      proposals.length
        ? ui.items(proposals.map((each) => entry(each, refresh)))
        : ui.empty("review", ...NOTHING[queue]),
      pager.controls(cursor, refresh),
    ],
  );
}

function entry(proposal, refresh) {
  const unseen = proposal.content === null ? t("Only an owner may read this.") : t("The text was not kept.");
  const attributes = Object.keys(proposal.attributes).length > 0 && JSON.stringify(proposal.attributes);
  const until = proposal.held_until && t("Erased on {time} unless allowed", { time: dateTime(proposal.held_until) });
  const repeated = proposal.duplicate_of && !proposal.reasons.some((id) => id.startsWith("sensitive:"));
  const about = h(
    "div",
    null,
    ui.row(ui.reasons(proposal.reasons), ui.badge(KINDS[proposal.kind])),
    proposal.content ? ui.quotation(proposal.content) : h("p", null, ui.quiet(unseen)),
    attributes && ui.code(attributes),
    ui.row(
      ui.quiet(
        ui.stored(proposal.author),
        " · ",
        ui.stored(proposal.domain),
        " · ",
        ui.moment(proposal.at),
        until && ` · ${until}`,
      ),
      repeated && ui.memoryLink(proposal.duplicate_of, t("See what it repeats")),
      proposal.part_of && ui.itemLink(proposal.kind, proposal.part_of, t("See the rest, which is stored")),
    ),
  );
  const answers = () =>
    proposal.status === "needs_consent" ? consentButtons(proposal, refresh) : eraseButton({ id: proposal.id }, refresh);
  return h("li", { class: "proposal step", tabindex: -1 }, about, may("owner") && ui.row(answers()));
}

function receipts({ erasures }) {
  if (!erasures.length) {
    return ui.empty(
      "erase",
      t("Nothing was erased"),
      t("Each erasure leaves a receipt, which holds none of the text."),
    );
  }
  const done = ({ completed_at }) => (completed_at ? ui.moment(completed_at) : ui.badge(t("Hidden; purging"), "warn"));
  const older = erasures.length - MOST_RECEIPTS;
  return [
    ui.table(
      erasures.slice(-MOST_RECEIPTS).reverse(),
      [t("Requested"), (erasure) => ui.moment(erasure.requested_at)],
      [t("Scope"), (erasure) => SCOPES[erasure.scope]],
      [t("Items"), (erasure) => (erasure.scope === "identity" ? "–" : number(erasure.items)), "figure"],
      [t("Gone from every node"), done],
      [t("Id"), (erasure) => ui.code(erasure.id), "wide-only"],
    ),
    older > 0 && h("footer", null, ui.quiet(t("and {n} more", { n: older }))),
  ];
}
