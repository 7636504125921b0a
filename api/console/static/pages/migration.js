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
  return loaded(load, (state) => h("div", { class: "stack" }, generations(state.generations), progress(state)));
}

function generations(all) {
  const search = (each) => ui.code([each.tokenizer, each.fusion, each.reranker].filter(Boolean).join(", "));
  const table = ui.table(
    all,
    [t("Generation"), (each) => [ui.code(each.name), " ", ui.badge(...ROLES[each.role])], "wraps"],
    [t("Embedder"), (each) => ui.code(each.embedder), "wraps"],
    [t("Search settings"), search, "wraps"],
    [t("Built"), (each) => ui.moment(each.created_at)],
    [t("Lag"), (each) => number(each.lag), "figure"],
    [t("Pending vectors"), (each) => number(each.pending_vectors), "figure"],
  );
  return ui.panel(t("Generations"), null, table);
}

function progress(state) {
  const { stage, source, diff, max_loss } = state;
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
    ui.padded(nextStep(state)),
    source && backfill(source),
    diff && diff.compared + diff.probes.compared + diff.failed + diff.skipped > 0
      ? comparison(diff, max_loss)
      : ui.padded(ui.quiet(t("No recall has been compared yet."))),
    diff && refusals(diff.refusals),
  );
}

/** The cut-over goes by real recalls, and by probes only if the old side has answered none. */
function deciding(diff) {
  return diff.loss === null && diff.probes.compared ? diff.probes : diff;
}

function nextStep({ stage, node, diff, max_loss, problems }) {
  const step = (tone, advice, ...verbs) =>
    ui.notice(
      tone,
      h("b", null, t("Next step")),
      advice,
      verbs.map((verb) => ui.code(`daicho migrate ${verb}`)),
    );
  if (!diff) return step("accent", t("Node {node} runs this migration. Follow it in that node's console.", { node }));
  if (Object.keys(problems).length) {
    const back = stage === "cut-over" ? "roll-back" : "abort";
    return step(
      "bad",
      t("The migration is failing, so its figures can't be trusted. Mend the fault above, or go back."),
      back,
    );
  }
  if (stage === "shadow-write")
    return step("accent", t("Wait for the new side to catch up. Comparing then starts by itself."));
  if (stage === "cut-over") {
    return step(
      "accent",
      t("The new side answers now. Retire the old one for good, or go back to it."),
      "retire",
      "roll-back",
    );
  }
  if (!diff.compared && !diff.probes.compared) {
    return step("accent", t("Wait for real recalls, or compare with probes made from stored text."), "probe");
  }
  if (deciding(diff).loss > max_loss) {
    const advice = t("The new side loses too much. Read the recalls below, then accept the loss or give up.");
    return step("warn", advice, "cut-over --max-loss SHARE", "abort");
  }
  if (diff.not_compared.length) {
    return step("accent", t("Probe the identities that have not been compared, then cut over."), "probe", "cut-over");
  }
  return step("good", t("The loss is within the limit, so you can cut over."), "cut-over");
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
  const decisive = deciding(diff);
  const tone = decisive.loss > mostLoss ? "bad" : "";
  const groups = Object.entries(diff.by_script).map(([script, figures]) => [SCRIPTS[script] ?? script, figures]);
  if (diff.probes.compared) groups.push([t("Made up from stored text"), diff.probes]);
  const uncompared = diff.not_compared.length;
  return [
    ui.padded(
      ui.tiles(
        [
          t("Recalls compared"),
          number(diff.compared + diff.probes.compared),
          t("{real} real, {probes} probes", { real: diff.compared, probes: diff.probes.compared }),
        ],
        [
          t("Not compared"),
          number(diff.skipped + diff.failed),
          t("{skipped} skipped, {failed} failed", diff),
          diff.failed ? "bad" : "",
        ],
        [t("Overlap"), percent(decisive.overlap), t("Hits on both sides: {shared}", decisive)],
        [t("Loss"), percent(decisive.loss), t("Old only: {old_only}, new only: {new_only}", decisive), tone],
        [t("Latency, p95 in ms"), `${p95(diff.old_latency)} → ${p95(diff.new_latency)}`, t("Old side to new")],
      ),
      ui.quiet(t("The cut-over is refused above a loss of {share}.", { share: percent(mostLoss) })),
      decisive !== diff &&
        ui.quiet(t("The overlap and the loss are those of the probes, as no real recall has had hits yet.")),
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
    [...diff.worst, ...diff.gains].some(({ query }) => query === null) &&
      ui.padded(
        ui.quiet(
          t("Queries and text are shown only for identities that you have a grant for. A restart drops the queries."),
        ),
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
        { "data-name": JSON.stringify([title, old_only, new_only]) },
        h(
          "summary",
          { class: "step" },
          h("b", null, query === null ? t("The query is not shown") : ui.stored(query.slice(0, 200))),
          " · ",
          ui.stored(identity),
          ` · ${t("Overlap")} ${percent(overlap)}`,
        ),
        old_only.map(hit(t("Lost"), "bad")),
        new_only.map(hit(t("Gained"), "good")),
      ),
    );
  return all.length > 0 && [h("h3", { class: "section" }, title), ui.items(all.map(example))];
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
