// The generations of the read models and, during a migration, how the two sides' recalls differ.

import { get } from "../api.js";
import { VERDICTS } from "../vocabulary.js";
import { number, percent, t } from "../words.js";
import { h } from "../ui/dom.js";
import { loaded } from "../ui/loading.js";
import * as ui from "../ui/widgets.js";

const MOST_LISTED = 20;
const ROLES = { live: [t("Live"), "good"], candidate: [t("Candidate"), "accent"], previous: [t("Kept for rollback")] };
const STAGES = { "shadow-write": t("Shadow write"), "parallel-read": t("Parallel read"), "cut-over": t("Cut over") };
const SCRIPTS = { latin: t("Latin script"), japanese: t("Japanese"), other: t("Other scripts") };

export function migration() {
  const load = async () => {
    const state = await get("migration");
    return { ...state, diff: state.diff && (await get("migration/diff")) };
  };
  return loaded(load, (state) =>
    h("div", { class: "stack" }, ui.problems(state.problems), generations(state.generations), progress(state)),
  );
}

function generations(all) {
  const search = (each) => ui.code([each.tokenizer, each.fusion, each.reranker].filter(Boolean).join(", "));
  const table = ui.table(
    all,
    [t("Generation"), (each) => [ui.code(each.name), " ", ui.badge(...ROLES[each.role])]],
    [t("Embedder"), (each) => ui.code(each.embedder)],
    [t("Search settings"), search],
    [t("Built"), (each) => ui.moment(each.created_at)],
    [t("Lag"), (each) => number(each.lag), "figure"],
    [t("Pending vectors"), (each) => number(each.pending_vectors), "figure"],
  );
  return ui.panel(t("Generations"), null, table);
}

function progress({ stage, source, diff, max_loss }) {
  if (!stage) {
    const advice = t("During one, recalls run on both sides, and their differences are shown here.");
    return ui.panel(
      t("Migration"),
      null,
      ui.empty("copy", t("No migration is under way"), advice, ui.code("daicho migrate --help")),
    );
  }
  const stages = Object.entries(STAGES).map(([name, title]) =>
    h("li", { "aria-current": name === stage && "step" }, title),
  );
  return ui.panel(
    t("Migration"),
    h("ol", { class: "stages" }, stages),
    source && backfill(source),
    diff && diff.compared + diff.probes.compared > 0
      ? comparison(diff, max_loss)
      : ui.padded(ui.quiet(t("No recall has been compared yet."))),
    diff && refusals(diff.refusals),
  );
}

function backfill(source) {
  const verdicts = Object.entries(source.verdicts).map(([verdict, n]) =>
    ui.badge(`${VERDICTS[verdict] ?? verdict} ${number(n)}`),
  );
  return ui.padded(
    ui.facts(
      [t("Other system"), ui.code(source.name)],
      [t("Rows read"), ui.row(`${number(source.rows_read)} / ${number(source.rows_total)}`, verdicts)],
      [t("Rows with no identity"), number(source.unowned)],
      [t("Failed transfers"), number(source.failed_writes)],
      [t("Identities behind"), number(source.behind)],
    ),
  );
}

function comparison(diff, mostLoss) {
  const p95 = (latency) => number(latency?.p95_ms ?? null);
  const tone = diff.loss > mostLoss ? "bad" : "";
  const groups = Object.entries(diff.by_script).map(([script, figures]) => [SCRIPTS[script] ?? script, figures]);
  if (diff.probes.compared) groups.push([t("Made up from stored text"), diff.probes]);
  const uncompared = diff.not_compared.length;
  return [
    ui.padded(
      ui.tiles(
        [t("Recalls compared"), number(diff.compared), t("{skipped} skipped, {failed} failed", diff)],
        [t("Overlap"), percent(diff.overlap), t("Hits on both sides: {shared}", diff)],
        [t("Loss"), percent(diff.loss), t("Old only: {old_only}, new only: {new_only}", diff), tone],
        [t("Latency, p95 in ms"), `${p95(diff.old_latency)} → ${p95(diff.new_latency)}`, t("Old side to new")],
      ),
      ui.quiet(t("The cut-over is refused above a loss of {share}.", { share: percent(mostLoss) })),
      uncompared > 0 && ui.notice("warn", t("Identities that no recall has compared: {n}", { n: uncompared })),
    ),
    ui.table(
      groups,
      [t("Queries"), ([name]) => name],
      [t("Recalls compared"), ([, figures]) => number(figures.compared), "figure"],
      [t("Overlap"), ([, figures]) => percent(figures.overlap), "figure"],
      [t("Loss"), ([, figures]) => percent(figures.loss), "figure"],
      [t("Gain"), ([, figures]) => percent(figures.gain), "figure"],
    ),
    examples(t("The recalls that lose most"), diff.worst),
    examples(t("The recalls that gain most"), diff.gains),
  ];
}

function examples(title, all) {
  const hit =
    (label, tone) =>
    ({ id, excerpt }) =>
      h(
        "div",
        { class: "labelled" },
        ui.badge(label, tone),
        excerpt === null ? ui.code(id) : ui.stored(excerpt, "one-line"),
      );
  const example = ({ identity, query, overlap, old_only, new_only }) =>
    h(
      "li",
      null,
      h(
        "details",
        null,
        h(
          "summary",
          { class: "step" },
          h("b", null, query === null ? t("The query was not kept") : ui.stored(query.slice(0, 200))),
          " · ",
          ui.stored(identity),
          ` · ${t("Overlap")} ${percent(overlap)}`,
        ),
        old_only.map(hit(t("Lost"), "bad")),
        new_only.map(hit(t("Gained"), "good")),
      ),
    );
  return all.length > 0 && [h("h3", { class: "section" }, title), h("ul", { class: "items" }, all.map(example))];
}

function refusals(all) {
  const table = ui.table(
    all.slice(0, MOST_LISTED),
    [t("Identity"), (each) => ui.stored(each.identity, "one-line")],
    [t("Row"), (each) => ui.code(each.row)],
    [t("Reason"), (each) => ui.row(ui.badge(VERDICTS[each.verdict] ?? each.verdict), ui.reasons(each.reasons))],
  );
  const more =
    all.length > MOST_LISTED && h("footer", null, ui.quiet(t("and {n} more", { n: all.length - MOST_LISTED })));
  return all.length > 0 && [h("h3", { class: "section" }, t("Rows that are not memories here")), table, more];
}
