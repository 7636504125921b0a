// What the gate holds for consent or has refused, and the receipts of erasures.

import { get, may, post } from "../api.js";
import { KINDS, VERDICTS } from "../vocabulary.js";
import { dateTime, number, t } from "../words.js";
import { erase } from "../actions/removal.js";
import { acting, dialog, toast } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { Pager, loaded } from "../ui/loading.js";
import * as ui from "../ui/widgets.js";

const PAGE_SIZE = 25;
const MOST_RECEIPTS = 100;
const QUEUES = [
  ["needs_consent", VERDICTS.needs_consent],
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

/** The number beside the page's name in the sidebar. */
export const waiting = h("span", { class: "count" });

export function countWaiting() {
  get("proposals", { status: "needs_consent", limit: PAGE_SIZE }).then(
    ({ proposals, cursor }) =>
      (waiting.textContent = proposals.length ? `${proposals.length}${cursor ? "+" : ""}` : ""),
    () => {}, // the page's own request fails too, and says why
  );
}

export function reviewPage() {
  let queue = "needs_consent";
  const pager = new Pager();
  const list = loaded(
    () => (queue === "erasures" ? get("erasures") : pager.fetch("proposals", { status: queue, limit: PAGE_SIZE })),
    ({ erasures, proposals, cursor }, refresh) => {
      if (erasures) return receipts(erasures);
      const items = h(
        "ul",
        { class: "items" },
        proposals.map((proposal) => entry(proposal, refresh)),
      );
      return [
        proposals.length ? items : ui.empty("review", ...(NOTHING[queue] ?? [])),
        pager.controls(cursor, refresh),
      ];
    },
  );
  const choose = ui.segments(t("Queue"), QUEUES, queue, (chosen) => {
    queue = chosen;
    pager.rewind();
    list.refresh();
  });
  const lead = t("Writes that the gate did not store, and why.");
  return ui.page(t("Review"), lead, null, ui.row(choose), h("div", { class: "panel" }, list));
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
    proposal.content ? h("blockquote", { tabindex: 0 }, ui.stored(proposal.content)) : h("p", null, ui.quiet(unseen)),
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
    ),
  );
  return h("li", { class: "proposal step", tabindex: -1 }, about, may("owner") && ui.row(answers(proposal, refresh)));
}

function answers({ id, status, content }, refresh) {
  if (status !== "needs_consent") {
    return ui.button(
      t("Erase"),
      acting(() => erase(id, refresh)),
      { symbol: "erase", tone: "risky", name: id },
    );
  }
  const answer = async (allow) => {
    await post(`proposals/${id}/consent`, { allow });
    toast(allow ? t("Allowed. It can now be recalled.") : t("Declined, and erased."));
    countWaiting();
    await refresh();
  };
  const decline = () =>
    dialog(t("Decline and erase?"), h("blockquote", null, ui.stored(content)), {
      verb: t("Decline"),
      tone: "danger",
      submit: () => answer(false),
    });
  return [
    ui.button(t("Decline"), decline, { tone: "risky", name: `decline ${id}` }),
    ui.button(
      t("Allow"),
      acting(() => answer(true)),
      { symbol: "check", tone: "primary", name: `allow ${id}` },
    ),
  ];
}

function receipts(erasures) {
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
