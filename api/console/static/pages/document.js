// One handoff, decision, check result or file, with its earlier versions.

import { get, may } from "../api.js";
import { RECORDS, kindOf, titleOf } from "../vocabulary.js";
import { t } from "../words.js";
import { eraseButton } from "../actions/erasure.js";
import { forgetButton, restoreButton } from "../actions/forgetting.js";
import { changesBetween } from "../ui/difference.js";
import { h } from "../ui/dom.js";
import { loaded } from "../ui/loading.js";
import * as ui from "../ui/widgets.js";

const FIELDS = {
  summary: t("Summary"),
  what: t("Decision"),
  why: t("Why"),
  rejected: t("Rejected alternatives"),
  constraints: t("Constraints"),
  key: t("Key"),
  branch: t("Branch"),
  commit: t("Commit"),
  tests: t("Tests"),
  lint: t("Lint"),
  next_steps: t("Next steps"),
  in_progress: t("In progress"),
  blocked: t("Blocked"),
  known_issues: t("Known issues"),
  closed_issues: t("Closed issues"),
  done: t("Done"),
  uncommitted: t("Uncommitted files"),
  failed: t("Failed"),
  passed: t("Passed"),
  notes: t("Notes"),
};

export function documentPage(id) {
  return ui.itemPage(
    t("Document"),
    "documents",
    t("Documents"),
    loaded(() => get(`documents/${id}/history`), draw),
  );
}

function draw({ versions, state }, refresh) {
  const latest = versions.at(-1);
  const item = { kind: "document", id: latest.id };
  const head = h(
    "div",
    { class: "panel statement" },
    ui.row(ui.stateBadge(state), ui.badge(kindOf(latest))),
    h("h1", null, ui.stored(titleOf(latest), "four-lines")),
    may("agent") &&
      ui.row(
        h("span", { class: "gap" }),
        state === "forgotten" ? restoreButton(item, refresh) : forgetButton(item, refresh, { key: "f" }),
        may("owner") && eraseButton({ id: item.id }, () => location.replace("#/documents")),
      ),
  );
  const story = h(
    "div",
    { class: "stack" },
    ui.panel(t("Content"), null, ui.padded(content(latest))),
    versions.length > 1 && ui.panel(t("Earlier versions"), null, earlier(versions)),
  );
  return h("div", { class: "stack" }, head, h("div", { class: "columns" }, story, details(latest)));
}

/**
 * Anyone may write anything to a collection of records. So one of another shape is shown as a file is, and even one of
 * the usual shape may have text that its fields don't.
 */
function content({ collection, content: text, attributes }) {
  const names = Object.keys(attributes);
  const isLines = (name) => name in FIELDS && [attributes[name]].flat().every((line) => typeof line === "string");
  if (Object.hasOwn(RECORDS, collection) && names.length && names.every(isLines)) {
    const lines = (value) =>
      Array.isArray(value)
        ? h(
            "ul",
            { class: "bullets" },
            value.map((line) => h("li", null, ui.stored(line))),
          )
        : value && ui.stored(value);
    return [
      ui.facts(...Object.entries(FIELDS).map(([name, label]) => [label, lines(attributes[name])])),
      text && h("details", null, h("summary", null, t("The text as it is stored")), h("pre", { tabindex: 0 }, text)),
    ];
  }
  if (!text && !names.length) return ui.quiet(t("It is empty."));
  return [text, names.length > 0 && JSON.stringify(attributes, null, 2)].map(
    (part) => part && h("pre", { tabindex: 0 }, part),
  );
}

/** A version is drawn when it is unfolded, since there may be hundreds of large ones. */
function earlier(versions) {
  const entry = (version, index) => {
    const name = h("summary", { class: "step" }, t("Version {version}", version), " · ", ui.moment(version.updated_at));
    const ontoggle = ({ target }) => {
      if (target.childElementCount > 1) return;
      const changes = changesBetween({ content: version.content }, { content: versions[index + 1].content });
      target.append(
        ui.padded(
          content(version),
          changes.some(Boolean) && [h("b", null, t("What the next version changed")), changes],
        ),
      );
    };
    return h("li", null, h("details", { ontoggle }, name));
  };
  return ui.items(versions.slice(0, -1).map(entry).reverse());
}

function details(latest) {
  const facts = ui.facts(
    [t("Domain"), ui.stored(latest.domain)],
    [t("Collection"), ui.code(latest.collection)],
    [t("Author"), ui.stored(latest.author)],
    [t("Added"), ui.moment(latest.created_at)],
    [t("Updated"), ui.moment(latest.updated_at)],
    [t("Expires"), latest.expires_at && ui.moment(latest.expires_at)],
    [t("Version"), latest.version],
    [t("Id"), ui.code(latest.id)],
  );
  return ui.panel(t("Details"), null, ui.padded(facts));
}
