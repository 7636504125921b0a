// For operators: how far the node has got, what is failing, and what it has set aside as damaged.

import { LONG_PATIENCE_MS, get, post, session } from "../api.js";
import { dateTime, number, t } from "../words.js";
import { acting, dialog } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { loaded, polled, refreshAll } from "../ui/loading.js";
import * as ui from "../ui/widgets.js";
import { migration } from "./migration.js";

/** Its parts load apart, since /v1/status still answers, and says why, when the others can't. */
export function operationsPage() {
  const unseen = t("A migration concerns all domains, so it is not shown to a key that is limited to some.");
  const parts = [
    polled(loaded(withMigration, status)),
    session.status.domains ? ui.notice("warn", unseen) : polled(migration()),
    polled(loaded(withDamage, quarantine)),
  ];
  const actions = [
    ui.button(t("Refresh"), refreshAll, { symbol: "refresh" }),
    ui.button(t("Verify now"), acting(verify)),
  ];
  const { node_id, ledger } = session.status;
  const lead = [
    ledger === "kafka" ? "Kafka" : t("Embedded ledger"),
    " · ",
    ui.code(node_id),
    " · ",
    t("Updates by itself"),
  ];
  return ui.page(t("Operations"), lead, actions, parts);
}

/** A node is not caught up while the other side of its migration is behind or failing. */
async function withMigration() {
  const [node, move] = await Promise.all([get("status"), get("migration").catch(() => null)]);
  const behind = move?.stage === "shadow-write" || move?.generations.some((each) => each.lag || each.pending_vectors);
  return { ...node, idle: node.idle && !behind, problems: { ...move?.problems, ...node.problems } };
}

async function withDamage() {
  const [report, { problems }] = await Promise.all([get("quarantine"), get("status")]);
  return { ...report, damaged: "scrub" in problems };
}

function status(node) {
  const failing = Object.keys(node.problems).length > 0;
  const state =
    "scrub" in node.problems ? t("Damaged") : failing ? t("Failing") : node.idle ? t("Caught up") : t("Working");
  const loading = Object.entries(node.loading ?? {}).map(([model, progress]) =>
    ui.notice("accent", h("b", null, t("Preparing {model}", { model })), h("span", { lang: "en" }, progress)),
  );
  return h(
    "div",
    { class: "stack" },
    ui.problems(node.problems),
    loading,
    ui.tiles(
      [t("State"), state, null, failing ? "bad" : "good"],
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

function quarantine({ entries, kept, repairing, scrubbed_at, damaged }) {
  const checked = scrubbed_at ? t("Last checked on {time}", { time: dateTime(scrubbed_at) }) : t("Not checked yet");
  const found = ui.table(
    entries,
    [t("When"), (entry) => ui.moment(entry.at)],
    [t("Store"), (entry) => ui.code(entry.store)],
    [t("Position"), (entry) => (entry.position ? ui.code(entry.position) : t("The whole file"))],
    [t("Node"), (entry) => ui.code(entry.node_id)],
  );
  const advice = t("A damaged row or vector is set aside here, and rebuilt from the ledger.");
  const lasting = ui.empty(
    "alert",
    t("Damage was found that the node can't repair"),
    t("Verify now lists it. Restore a backup; this notice stays until a verification passes."),
  );
  const clean = ui.empty("check", scrubbed_at ? t("No damage found") : t("Nothing has been set aside"), advice);
  return ui.panel(
    t("Quarantine"),
    ui.row(repairing && ui.badge(t("Repairing"), "warn"), ui.quiet(checked)),
    damaged && h("div", { class: "failure" }, lasting),
    entries.length ? found : !damaged && !repairing && clean,
    kept.length > 0 && h("footer", null, ui.row(ui.quiet(t("Kept for inspection")), kept.map(ui.code))),
  );
}

async function verify() {
  const report = await post("verify", {}, LONG_PATIENCE_MS);
  await refreshAll();
  const finding = ({ store, position, problem }) => h("li", null, ui.code([store, position].join(" ")), problem);
  dialog(t("Verification"), [
    report.ok
      ? ui.notice("good", t("All is intact. Records checked: {records}", report))
      : ui.notice("bad", t("Damage was found. Findings: {damaged}", report)),
    ui.items(report.findings.map(finding)),
    report.damaged > report.findings.length &&
      ui.quiet(t("and {n} more", { n: report.damaged - report.findings.length })),
    report.notes.map((note) => h("p", { class: "quiet" }, note)),
  ]);
}
