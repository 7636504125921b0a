// For operators: how far the node has got, what is failing, and what it has set aside as damaged.

import { get, post, session } from "../api.js";
import { dateTime, number, t } from "../words.js";
import { acting, dialog } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { loaded } from "../ui/loading.js";
import * as ui from "../ui/widgets.js";
import { migration } from "./migration.js";

const POLL_MS = 3000;
const VERIFY_MS = 3_600_000;

/** Its parts load apart, since /v1/status still answers, and says why, when the others can't. */
export function operationsPage() {
  const parts = [polled(loaded(() => get("status"), status)), migration(), loaded(() => get("quarantine"), quarantine)];
  const refresh = ui.button(t("Refresh"), () => parts.forEach((part) => part.refresh()), { symbol: "refresh" });
  const { node_id, ledger } = session.status;
  const lead = [ledger === "kafka" ? "Kafka" : t("Embedded ledger"), " · ", ui.code(node_id)];
  return ui.page(t("Operations"), lead, refresh, parts);
}

function polled(part) {
  const timer = setInterval(() => {
    if (!part.isConnected) clearInterval(timer);
    else if (!document.hidden && !part.hasAttribute("aria-busy")) part.refresh();
  }, POLL_MS);
  return part;
}

function status(node) {
  const failing = Object.keys(node.problems).length > 0;
  const state = failing ? t("Failing") : node.idle ? t("Caught up") : t("Working");
  return h(
    "div",
    { class: "stack" },
    ui.problems(node.problems),
    ui.tiles(
      [t("State"), state, t("Updates by itself"), failing ? "bad" : "good"],
      [t("Lag"), "ledger" in node.problems ? "–" : number(node.lag), t("Records not yet folded")],
      [
        t("Vectors"),
        node.embedder ? number(node.pending_vectors) : "–",
        node.embedder ? t("Pending") : t("No embedder"),
      ],
      [t("Extractions"), number(node.pending_extractions), t("Pending")],
      [t("Erasures"), number(node.pending_erasures), t("Pending")],
    ),
  );
}

function quarantine({ entries, kept, repairing, scrubbed_at }, refresh) {
  const checked = scrubbed_at ? t("Last checked on {time}", { time: dateTime(scrubbed_at) }) : t("Not checked yet");
  const found = ui.table(
    entries,
    [t("When"), (entry) => ui.moment(entry.at)],
    [t("Store"), (entry) => ui.code(entry.store)],
    [t("Position"), (entry) => (entry.position ? ui.code(entry.position) : t("The whole file"))],
    [t("Node"), (entry) => ui.code(entry.node_id)],
  );
  const advice = t("A damaged row or vector is set aside here, and rebuilt from the ledger.");
  return ui.panel(
    t("Quarantine"),
    ui.row(
      repairing && ui.badge(t("Repairing"), "warn"),
      ui.quiet(checked),
      ui.button(
        t("Verify now"),
        acting(() => verify(refresh)),
      ),
    ),
    entries.length ? found : ui.empty("check", t("No damage found"), advice),
    kept.length > 0 && h("footer", null, ui.row(ui.quiet(t("Kept for inspection")), kept.map(ui.code))),
  );
}

async function verify(refresh) {
  const report = await post("verify", {}, VERIFY_MS);
  await refresh();
  const finding = ({ store, position, problem }) => h("li", null, ui.code([store, position].join(" ")), problem);
  dialog(t("Verification"), [
    report.ok
      ? ui.notice("good", t("All is intact. Records checked: {records}", report))
      : ui.notice("bad", t("Damage was found. Findings: {damaged}", report)),
    h("ul", { class: "items" }, report.findings.map(finding)),
    report.notes.map((note) => h("p", { class: "quiet" }, note)),
  ]);
}
