// A recall's hits, each with the parts of its score and what put it ahead of the next.

import { may } from "../api.js";
import { KINDS, TYPES } from "../vocabulary.js";
import { number, signed, t } from "../words.js";
import { eraseButton } from "../actions/erasure.js";
import { feedbackButtons } from "../actions/feedback.js";
import { forgetButton } from "../actions/forgetting.js";
import { h } from "../ui/dom.js";
import { badge, code, day, itemLink, quiet, row, stored, table } from "../ui/widgets.js";

const FAMILIES = {
  words: t("Words"),
  meaning: t("Meaning"),
  nearby: t("Context"),
  cues: t("Cues"),
  standing: t("Feedback"),
  form: t("Form"),
};
const PARTS = {
  keyword: ["words", t("Shares words with the query")],
  all_terms: ["words", t("Covers the query's words")],
  phrase: ["words", t("Has the words in order")],
  key: ["words", t("Its key or an attribute is named")],
  vector: ["meaning", t("Close in meaning")],
  contrast: ["meaning", t("Closer in meaning than the other candidates")],
  hyde: ["meaning", t("Close to an imagined answer")],
  reranker: ["meaning", t("The reranker's opinion")],
  neighbour: ["nearby", t("Nearby turns share words")],
  neighbour_vector: ["nearby", t("Nearby turns are close in meaning")],
  related: ["nearby", t("On the subject of the best hits")],
  session: ["nearby", t("Matches as a whole, with its conversation")],
  speaker: ["cues", t("Said by the person named")],
  date: ["cues", t("Near the date asked about")],
  instruction: ["cues", t("A standing instruction")],
  preference: ["cues", t("A stated preference")],
  spread: ["cues", t("Among the best of its conversation")],
  standing: ["standing", t("Feedback and use")],
  user: ["form", t("Not said by the assistant")],
  specifics: ["form", t("Gives a time or a name")],
  substance: ["form", t("Has substance")],
};
const NEGLIGIBLE = 0.005;

const familyOf = (part) => PARTS[part]?.[0] ?? "cues";
const nameOf = (part) => PARTS[part]?.[1] ?? part;
const swatch = (family) => h("i", { class: `swatch ${family}` });

export function legend(all) {
  const used = new Set(all.flatMap((hit) => Object.keys(hit.explanation).map(familyOf)));
  const entries = Object.entries(FAMILIES).filter(([family]) => used.has(family));
  return h(
    "div",
    { class: "row legend" },
    entries.map(([family, name]) => quiet(swatch(family), name)),
  );
}

export function hits(all, refresh) {
  const widest = Math.max(...all.map((hit) => shares(hit).reduce((sum, [, share]) => sum + Math.abs(share), 0)), 1e-9);
  const entry = (hit, index) => {
    const text = stored(hit.content, "four-lines");
    const reworded = hit.earlier && hit.earlier !== hit.content;
    return h(
      "li",
      null,
      h("div", { class: "headline" }, itemLink(hit.kind, hit.id, text), h("b", null, number(hit.score, 2))),
      reworded && h("blockquote", { class: "quiet" }, t("Before that, it read:"), " ", stored(hit.earlier)),
      row(
        badge(TYPES[hit.type] ?? KINDS[hit.kind]),
        hit.revised && badge(t("Edited since"), "warn"),
        hit.outdated && badge(t("May be outdated"), "warn"),
        hit.weak && badge(t("Only a slight likeness")),
        quiet(stored(hit.domain), " · ", day(hit.occurred_at)),
        origin(hit),
        h("span", { class: "gap" }),
        may("agent") && actions(hit, refresh),
      ),
      bar(hit, widest),
      h(
        "details",
        { "data-name": `parts ${hit.id}` },
        h("summary", { class: "step" }, lead(hit, all[index + 1])),
        breakdown(hit, all[index + 1]),
        row(quiet(t("Found by")), hit.channels.map(code)),
      ),
    );
  };
  return h("ol", { class: "items hits" }, all.map(entry));
}

function origin(hit) {
  const place = hit.session_id && [hit.session_id, ...hit.turn_ids.slice(0, 1)].join(" / ");
  return (hit.key || place) && code(hit.key || place);
}

function shares(hit) {
  const sums = new Map(Object.keys(FAMILIES).map((family) => [family, 0]));
  for (const [part, value] of Object.entries(hit.explanation))
    sums.set(familyOf(part), sums.get(familyOf(part)) + value);
  return [...sums].filter(([, share]) => Math.abs(share) >= NEGLIGIBLE);
}

function bar(hit, widest) {
  const piece = ([family, share]) =>
    h("i", {
      class: share < 0 ? `${family} against` : family,
      title: `${FAMILIES[family]} ${signed(share)}`,
      style: { width: `${(100 * Math.abs(share)) / widest}%` },
    });
  return h("div", { class: "bar", "aria-hidden": "true" }, shares(hit).map(piece));
}

/** Every part of either hit, with its value in this one and its lead over the next. */
function compared(hit, next) {
  return Object.keys({ ...hit.explanation, ...next?.explanation }).map((part) => {
    const value = hit.explanation[part] ?? 0;
    return { part, value, lead: value - (next?.explanation[part] ?? 0) };
  });
}

function lead(hit, next) {
  if (!Object.keys(hit.explanation).length) return t("Ranked by the system that is being left");
  if (!next) return t("The parts of its score");
  if (hit.score - next.score < NEGLIGIBLE) return t("Level with the next hit");
  const [most] = compared(hit, next).sort((a, b) => b.lead - a.lead);
  return t("{lead} over the next hit. Mainly: {part}", {
    lead: signed(hit.score - next.score),
    part: nameOf(most.part),
  });
}

function breakdown(hit, next) {
  const parts = compared(hit, next).filter(
    ({ value, lead }) => Math.max(Math.abs(value), Math.abs(lead)) >= NEGLIGIBLE,
  );
  const place = ({ part }) => Object.keys(FAMILIES).indexOf(familyOf(part));
  return table(
    parts.sort((a, b) => place(a) - place(b) || b.value - a.value),
    [t("Part"), ({ part }) => [swatch(familyOf(part)), nameOf(part)]],
    [t("Score"), ({ value }) => signed(value), "figure"],
    ...(next
      ? [[t("Against the next"), ({ lead }) => (Math.abs(lead) < NEGLIGIBLE ? "–" : signed(lead)), "figure"]]
      : []),
  );
}

function actions(hit, refresh) {
  if (hit.kind === "memory") return feedbackButtons(hit, refresh);
  return [forgetButton(hit, refresh), may("owner") && eraseButton({ id: hit.id }, refresh)];
}
