// Recall as an agent would, at any time in the past. An owner's are dry runs, and so change no score.

import { absent, get, may, post } from "../api.js";
import { dateTime, plural, t } from "../words.js";
import { fill, h, icon } from "../ui/dom.js";
import { domainSelect } from "../ui/domains.js";
import { debounced } from "../ui/filters.js";
import { check, form, pointOut } from "../ui/forms.js";
import { loaded } from "../ui/loading.js";
import { kept } from "../ui/places.js";
import { button, empty, field, notice, padded, page, panel, quiet, withheld } from "../ui/widgets.js";
import { hits, legend } from "./hits.js";
import { timeSlider } from "./slider.js";

const DRY_PAUSE_MS = 150;
const RECORDED_PAUSE_MS = 600;

export function playgroundPage() {
  const asked = kept("playground", { query: "", domain: "*", limit: 10, max_tokens: null, as_of: null });
  const dry_run = may("owner");
  const results = loaded(() => asked.query && recall({ ...asked, explain: true, dry_run }), draw);
  const verdict = h("div", { class: "verdict" });
  const query = h("input", {
    type: "search",
    value: asked.query,
    placeholder: t("Ask what an agent would ask"),
    "aria-label": t("Query"),
    "aria-keyshortcuts": "/",
  });
  const amount = (name, limits) =>
    h("input", { type: "number", name, value: asked[name], onchange: askSoon, ...limits });

  function ask() {
    if (!results.isConnected) return;
    try {
      check(fields);
    } catch (problem) {
      return fill(verdict, pointOut(fields, problem));
    }
    const { limit, max_tokens } = fields.elements;
    const budget = max_tokens.value ? Number(max_tokens.value) : null;
    Object.assign(asked, { query: query.value.trim(), limit: Number(limit.value), max_tokens: budget });
    fill(verdict);
    results.refresh();
  }

  // A recall that is recorded counts as use, so it waits until the slider is let go and the arrow keys have stopped.
  const askSoon = debounced(ask, dry_run ? DRY_PAUSE_MS : RECORDED_PAUSE_MS);
  const time = timeSlider(asked.as_of, (as_of, settled) => {
    asked.as_of = as_of;
    if (settled || dry_run) askSoon();
    else askSoon.cancel();
  });
  const findStops = () =>
    get("moments", { domain: asked.domain }).then(
      ({ moments }) => time.stopAt(moments),
      () => {},
    );
  const chooseDomain = (domain) => {
    asked.domain = domain;
    findStops();
    askSoon();
  };
  const onsubmit = (event) => {
    event.preventDefault();
    askSoon.cancel();
    ask();
  };
  const fields = form(
    { class: "panel asking", onsubmit },
    h(
      "div",
      { class: "toolbar" },
      h("div", { class: "search" }, icon("search"), query),
      button(t("Recall"), null, { type: "submit", tone: "primary", "data-repeats": dry_run, name: null }),
    ),
    h(
      "div",
      { class: "toolbar" },
      field(t("Domain"), domainSelect(asked.domain, chooseDomain, { counted: "memories" })),
      field(t("Hits"), amount("limit", { min: 1, max: 100, required: true })),
      field(t("Token budget"), amount("max_tokens", { min: 0, max: 1_000_000, placeholder: t("None") })),
      time.controls,
    ),
    verdict,
  );
  findStops();
  return page(
    t("Playground"),
    dry_run
      ? t("See what an agent would be given, and why. These recalls do not count as use.")
      : t("See what an agent would be given, and why. With your role, these recalls are recorded and count as use."),
    null,
    fields,
    results,
  );
}

/** For a past time, each hit that has been rewritten since is marked, and a memory gets the wording that it then had. */
async function recall(request) {
  const recalled = await post("recall", request);
  const isLater = (time) => Boolean(request.as_of && time) && Date.parse(time) > Date.parse(request.as_of);
  const completed = async (hit) => {
    const revised = isLater(hit.revised_at);
    const history = revised && hit.kind === "memory" && (await get(`memories/${hit.id}/history`).catch(absent));
    const then = history && (history.versions.findLast(({ at }) => !isLater(at)) ?? history.versions[0]);
    return { ...hit, explanation: hit.explanation ?? {}, revised, earlier: then && then.content };
  };
  return { ...recalled, as_of: request.as_of, hits: await Promise.all(recalled.hits.map(completed)) };
}

function draw(recalled, refresh) {
  if (!recalled) {
    const advice = t("Each hit shows the parts of its score. Drag the slider to see what was true at another time.");
    return h("div", { class: "panel" }, empty("playground", t("Try a query"), advice));
  }
  const past =
    recalled.as_of &&
    notice(
      "accent",
      t(
        "This is what was true on {time}. The wordings and scores are today's, and what has been forgotten stays hidden.",
        { time: dateTime(recalled.as_of) },
      ),
    );
  return h("div", { class: "stack" }, past, withheld(recalled.withheld), found(recalled, refresh));
}

function found(recalled, refresh) {
  if (!recalled.hits.length) {
    const advice = recalled.as_of
      ? t("Try a later time, other words or all domains.")
      : t("Try other words, or all domains.");
    return h("div", { class: "panel" }, empty("search", t("Nothing was recalled"), advice));
  }
  const context = recalled.context
    ? h("pre", { class: "context", tabindex: 0 }, dimmed(recalled.context))
    : padded(quiet(t("No hit fits the token budget.")));
  return h(
    "div",
    { class: "columns" },
    panel(t("Hits"), legend(recalled.hits), hits(recalled.hits, refresh)),
    panel(t("Context for the prompt"), quiet(plural(recalled.tokens, "{n} token", "{n} tokens")), context),
  );
}

/** The context with its tags, ids and dates in grey, so that the words stand out. */
function dimmed(context) {
  return context
    .split(/^(<\/?memories>|(?:\w+ )?[\d-]{10})/m)
    .map((piece, index) => (index % 2 ? quiet(piece) : piece));
}
