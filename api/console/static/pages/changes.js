// Pairs of memories of which the newer appears to replace the older, to confirm or dismiss.

import { may, post } from "../api.js";
import { t } from "../words.js";
import { restore } from "../actions/forgetting.js";
import { acting, toast } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { loaded, refreshAll } from "../ui/loading.js";
import * as ui from "../ui/widgets.js";

const PAGE_SIZE = 25;

/** `filters.domain` is read at each refresh. */
export function possibleChanges(pager, filters) {
  const advice = t("When a memory appears to replace an earlier one, the two are shown here.");
  return loaded(
    () => pager.fetch("possible-changes", { domain: filters.domain, limit: PAGE_SIZE }, "changes"),
    ({ changes, cursor }, refresh) => [
      changes.length ? ui.items(changes.map(entry)) : ui.empty("check", t("No possible changes"), advice),
      pager.controls(cursor, refresh),
    ],
  );
}

function entry({ older, newer }) {
  const side = (label, memory) => [
    ui.quiet(label, " · ", ui.day(memory.occurred_at), " · ", ui.stored(memory.domain)),
    h("blockquote", null, ui.memoryLink(memory.id, ui.stored(memory.content))),
  ];
  const settle = (verb, news, undo) =>
    acting(async () => {
      await post(`possible-changes/${verb}`, { older: older.id, newer: newer.id }).finally(refreshAll);
      toast(news, { undo });
    });
  const confirm = settle("confirm", t("Confirmed. The earlier memory is now history."), () =>
    restore({ kind: "memory", id: older.id, state: "superseded" }, refreshAll),
  );
  const dismiss = settle("dismiss", t("Dismissed. Neither memory replaces the other."));
  return h(
    "li",
    { class: "change step", tabindex: -1 },
    side(t("Earlier"), older),
    side(t("Later"), newer),
    may("agent") &&
      ui.row(
        h("span", { class: "gap" }),
        ui.button(t("Both are true"), dismiss, { name: `dismiss ${older.id} ${newer.id}` }),
        ui.button(t("Confirm the change"), confirm, {
          symbol: "check",
          tone: "primary",
          name: `confirm ${older.id} ${newer.id}`,
        }),
      ),
  );
}
