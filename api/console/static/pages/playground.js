// Recall as an agent would, at any time in the past. An owner's are dry runs, and so change no score.

import { may, post } from "../api.js";
import { date, dateTime, localInput, plural, t } from "../words.js";
import { h, icon } from "../ui/dom.js";
import { domainSelect } from "../ui/domains.js";
import { loaded } from "../ui/loading.js";
import { button, empty, field, padded, page, panel, quiet } from "../ui/widgets.js";
import { hits, legend } from "./hits.js";

const STEPS = 200;
const DAY_MS = 86_400_000;

const asked = { query: "", domain: "*", limit: 10, max_tokens: null, as_of: null };

export function playgroundPage() {
  const dry_run = may("owner");
  const results = loaded(() => asked.query && post("recall", { ...asked, explain: true, dry_run }), draw);
  const query = h("input", {
    type: "search",
    value: asked.query,
    placeholder: t("Ask what an agent would ask"),
    "aria-label": t("Query"),
    "aria-keyshortcuts": "/",
  });
  const ask = (changes) => {
    if (!form.reportValidity()) return;
    Object.assign(asked, changes, { query: query.value.trim() });
    results.refresh();
  };
  const amount = (name, limits) =>
    h("input", {
      type: "number",
      value: asked[name],
      onchange: ({ target }) => target.reportValidity() && ask({ [name]: target.value ? Number(target.value) : null }),
      ...limits,
    });
  const time = timeSlider((as_of) => ask({ as_of }));
  const onsubmit = (event) => {
    event.preventDefault();
    ask({});
  };
  const form = h(
    "form",
    { class: "panel asking", onsubmit },
    h(
      "div",
      { class: "toolbar" },
      h("div", { class: "search" }, icon("search"), query),
      button(t("Recall"), null, { type: "submit", tone: "primary" }),
    ),
    h(
      "div",
      { class: "toolbar" },
      field(
        t("Domain"),
        domainSelect(asked.domain, (domain) => ask({ domain }), time.reachBackTo),
      ),
      field(t("Hits"), amount("limit", { min: 1, max: 100, required: true })),
      field(t("Token budget"), amount("max_tokens", { min: 0, placeholder: t("None") })),
      time.controls,
    ),
  );
  return page(
    t("Playground"),
    dry_run
      ? t("See what an agent would be given, and why. These recalls do not count as use.")
      : t("See what an agent would be given, and why. With your role, these recalls are recorded and count as use."),
    null,
    form,
    results,
  );
}

/** The slider runs from the identity's earliest item to now, where it names no time at all. */
function timeSlider(onchange) {
  const now = Date.now();
  let earliest = now - DAY_MS;
  const caption = h("output", { "aria-hidden": "true" });
  const start = quiet();
  const slid = () => {
    const share = slider.value / STEPS;
    const time = share < 1 ? new Date(earliest + share * (now - earliest)).toISOString() : null;
    exact.value = localInput(time);
    name(time);
    onchange(time);
  };
  const typed = () => {
    const time = exact.value && exact.checkValidity() ? new Date(exact.value).toISOString() : null;
    place(time);
    onchange(time);
  };
  const slider = h("input", { type: "range", max: STEPS, "aria-label": t("As of"), oninput: slid });
  const exact = h("input", {
    type: "datetime-local",
    value: localInput(asked.as_of),
    max: "9998-12-31T00:00",
    onchange: typed,
  });

  function name(time) {
    slider.style.setProperty("--share", slider.value / STEPS);
    exact.classList.toggle("quiet", !time);
    caption.textContent = slider.ariaValueText = time ? dateTime(time) : t("Now");
  }

  function place(time) {
    slider.value = time ? (STEPS * (new Date(time) - earliest)) / (now - earliest) : STEPS;
    start.textContent = date(earliest);
    name(time);
  }

  function reachBackTo(domains) {
    earliest = domains.reduce((first, domain) => Math.min(first, Date.parse(domain.since) + 1), earliest);
    place(asked.as_of);
  }

  place(asked.as_of);
  const track = h("div", { class: "slider" }, h("span", null, t("As of"), caption), h("div", null, start, slider));
  return { controls: h("div", { class: "toolbar time" }, track, field(t("Exact time"), exact)), reachBackTo };
}

function draw(recalled, refresh) {
  if (!recalled) {
    const advice = t("Each hit shows the parts of its score. Drag the slider to see what was true at another time.");
    return h("div", { class: "panel" }, empty("playground", t("Try a query"), advice));
  }
  if (!recalled.hits.length) {
    const advice = asked.as_of
      ? t("Try a later time, other words or all domains.")
      : t("Try other words, or all domains.");
    return h("div", { class: "panel" }, empty("search", t("Nothing was recalled"), advice));
  }
  const explained = recalled.hits.map((hit) => ({ ...hit, explanation: hit.explanation ?? {} }));
  const context = recalled.context
    ? h("pre", { class: "context", tabindex: 0 }, dimmed(recalled.context))
    : padded(quiet(t("No hit fits the token budget.")));
  return h(
    "div",
    { class: "columns" },
    panel(t("Hits"), legend(explained), hits(explained, refresh)),
    panel(t("Context for the prompt"), quiet(plural(recalled.tokens, "{n} token", "{n} tokens")), context),
  );
}

/** The context with its tags, ids and dates in grey, so that the words stand out. */
function dimmed(context) {
  return context.split(/^(<\/?memories>|(?:\w+ )?[\d-]{10})/m).map((piece, index) => (index % 2 ? quiet(piece) : piece));
}
