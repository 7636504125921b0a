// The health figures of the identity or, for an operator, of all.

import { get, may, session } from "../api.js";
import { number, percent, t } from "../words.js";
import { chart } from "../ui/charts.js";
import { h } from "../ui/dom.js";
import { loaded } from "../ui/loading.js";
import { kept } from "../ui/places.js";
import { badge, notice, page, panel, quiet, segments, stored, table, tiles } from "../ui/widgets.js";
import { consolidation, promotion } from "./upkeep.js";

export function healthPage() {
  const shown = kept("health", { path: "health", days: 30 });
  const figures = loaded(() => get(shown.path, { days: shown.days }), draw);
  const upkeep = h("div", { class: "halves", hidden: shown.path !== "health" }, consolidation(), promotion());
  const show = (name) => (value) => {
    shown[name] = value;
    upkeep.hidden = shown.path !== "health";
    figures.refresh();
  };
  const scopes = Object.entries({ health: t("This identity"), "health/overall": t("All identities") });
  const periods = [30, 90, 365].map((n) => [n, t("{n} days", { n })]);
  const choices = [
    may("operator") && !session.status.domains && segments(t("Scope"), scopes, shown.path, show("path")),
    segments(t("Period"), periods, shown.days, show("days")),
  ];
  return page(t("Health"), t("How much is remembered, how much is used, and what it costs."), choices, figures, upkeep);
}

function draw(health) {
  const { series } = health;
  const alert = t("{share} of the memories have not been used for 30 days, so consolidation works harder.", {
    share: percent(health.unused_share),
  });
  return h(
    "div",
    { class: "stack" },
    session.status.domains &&
      notice("accent", t("These figures cover only your key's domains, and the recalls that returned nothing else.")),
    health.alert && notice("warn", alert),
    health.uncounted > 0 && notice("warn", t("Identities not counted yet: {uncounted}", health)),
    tiles(
      [t("Memories"), number(health.memories), t("Current")],
      [
        t("Unused for 30 days"),
        percent(health.unused_share),
        t("{unused} of {memories}", health),
        health.alert ? "warn" : "",
      ],
      [t("Tokens per recall"), number(health.tokens_per_recall), t("Last 30 days")],
      [t("Recalls"), number(health.recalls), t("Last 30 days")],
    ),
    h(
      "div",
      { class: "halves" },
      chart(t("Memories"), series, "memories"),
      chart(t("Unused for 30 days"), series, "unused_share", { format: percent, tick: percent, least: 1 }),
      chart(t("Tokens per recall"), series, "tokens_per_recall"),
      chart(t("Recalls"), series, "recalls", { bars: true }),
    ),
    health.worst?.length > 0 && identities(health),
  );
}

function identities(health) {
  const unused = (each) => (each.alert ? badge(percent(each.unused_share), "warn") : percent(each.unused_share));
  return panel(
    t("Identities with the most unused memories"),
    quiet(t("{alerting} of {identities} over the limit", health)),
    table(
      health.worst,
      [t("Identity"), (each) => stored(each.identity ?? each.subject, "one-line")],
      [t("Memories"), (each) => number(each.memories), "figure"],
      [t("Unused for 30 days"), unused, "figure"],
      [t("Tokens per recall"), (each) => number(each.tokens_per_recall), "figure"],
      [t("Recalls"), (each) => number(each.recalls), "figure"],
    ),
  );
}
