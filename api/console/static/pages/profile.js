// The profile, as an agent is given it, beside the possible changes that would alter it.

import { get } from "../api.js";
import { plural, t, utcDate } from "../words.js";
import { h } from "../ui/dom.js";
import { domainSelect } from "../ui/domains.js";
import { Pager, loaded, refreshAll } from "../ui/loading.js";
import { kept } from "../ui/places.js";
import * as ui from "../ui/widgets.js";
import { possibleChanges } from "./changes.js";

const BUDGETS = [500, 1500, 5000, 20_000];
const HEADINGS = {
  Facts: t("Facts"),
  Decisions: t("Decisions"),
  "Standing instructions": t("Standing instructions"),
  "Open tasks": t("Open tasks"),
  Events: t("Events"),
};

export function profilePage() {
  const asked = kept("profile", { domain: "*", max_tokens: 1500 });
  const pager = new Pager("changes");
  const ask = (changes) => {
    Object.assign(asked, changes);
    pager.rewind();
    refreshAll();
  };
  const budgets = BUDGETS.map((n) => [n, plural(n, "{n} token", "{n} tokens")]);
  const choices = [
    domainSelect(asked.domain, (domain) => ask({ domain })),
    ui.select(t("Token budget"), budgets, asked.max_tokens, (n) => ask({ max_tokens: Number(n) })),
  ];
  const parts = [
    loaded(() => get("profile", asked), draw),
    ui.panel(t("Possible changes"), null, possibleChanges(pager, asked)),
  ];
  return ui.page(t("Profile"), t("What an agent is told is true now."), choices, h("div", { class: "halves" }, parts));
}

function draw({ context, tokens, omitted, withheld }) {
  const sections = context.split(/^## /m).slice(1).map(section);
  const advice = t("Current facts, instructions, tasks and decisions are gathered here.");
  return h(
    "div",
    { class: "stack" },
    ui.withheld(withheld),
    ui.panel(
      t("What is true now"),
      ui.quiet(t("Dates in UTC"), " · ", plural(tokens, "{n} token", "{n} tokens")),
      sections.length || omitted ? sections : ui.empty("profile", t("The profile is empty"), advice),
      omitted > 0 && h("footer", null, ui.quiet(t("Left out to fit the budget: {omitted}", { omitted }))),
    ),
    context && h("details", null, h("summary", null, t("Context for the prompt")), h("pre", { tabindex: 0 }, context)),
  );
}

/** A section is a heading and dated bullets. An indented line is what the bullet above it appears to have changed. */
function section(text) {
  const [heading, ...lines] = text.split("\n");
  const entry = (line) => {
    const [, lead, day, statement] = line.match(/^(- | {2}.*?)(\d{4}-\d\d-\d\d) (.*)/) ?? [];
    const outdated = lead !== "- " && ui.badge(t("May be outdated"), "warn");
    return (
      day && h("li", { class: "dated" }, ui.quiet(utcDate(day)), h("span", null, ui.stored(statement), " ", outdated))
    );
  };
  return [h("h3", { class: "section" }, HEADINGS[heading] ?? heading), h("ul", { class: "padded" }, lines.map(entry))];
}
