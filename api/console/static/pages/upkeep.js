// Consolidation, with its preview and its undoing, and the memories that are fit for a static prompt.

import { get, may, post, remove } from "../api.js";
import { t } from "../words.js";
import { acting, dialog, toast } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { loaded } from "../ui/loading.js";
import { badge, button, empty, memoryLink, notice, panel, quiet, row, stored } from "../ui/widgets.js";

const LISTED = 10;
const MOST_SOURCES = 5;

export function consolidation(onchange) {
  const changed = () => Promise.all([list.refresh(), onchange()]);
  const undo = ({ id }) => {
    const action = async () => {
      await remove(`consolidations/${id}`);
      await changed();
      toast(t("Restored."));
    };
    return may("agent") && button(t("Undo"), acting(action), { symbol: "restore", name: id });
  };
  const list = loaded(
    () => get("consolidations", { limit: LISTED }),
    ({ consolidations }) =>
      consolidations.length
        ? h(
            "ul",
            { class: "items" },
            consolidations.map((each) => entry(each, undo(each))),
          )
        : empty("copy", t("Nothing is consolidated"), t("Repeats are merged, and keep links to their sources.")),
  );
  return panel(
    t("Consolidation"),
    may("agent") &&
      button(
        t("Preview"),
        acting(() => preview(changed)),
      ),
    list,
  );
}

export function promotion() {
  const offered = loaded(
    () => get("promotions"),
    ({ markdown }) => {
      if (!markdown) {
        return empty(
          "pin",
          t("Nothing to promote yet"),
          t("Memories that stay unchanged and keep helping are offered here."),
        );
      }
      const text = h("pre", { class: "context", tabindex: 0 }, markdown);
      const copy = async () => {
        getSelection().selectAllChildren(text);
        if (!navigator.clipboard) return toast(t("Selected. Press Ctrl+C to copy it.")); // plain HTTP has no clipboard
        await navigator.clipboard.writeText(markdown);
        toast(t("Copied."));
      };
      return [text, h("footer", null, button(t("Copy the Markdown"), acting(copy), { symbol: "copy" }))];
    },
  );
  return panel(t("Fit for a static prompt"), null, offered);
}

async function preview(changed) {
  const { consolidations, problem } = await post("consolidations", { dry_run: true });
  if (!consolidations.length) return toast(problem ?? t("There is nothing to consolidate."), { bad: Boolean(problem) });
  const content = [
    problem && notice("warn", problem),
    h(
      "ul",
      { class: "items" },
      consolidations.slice(0, LISTED).map((each) => entry(each)),
    ),
    consolidations.length > LISTED && quiet(t("and {n} more", { n: consolidations.length - LISTED })),
  ];
  const submit = async () => {
    const done = await post("consolidations");
    await changed();
    toast(done.problem ?? t("Consolidated."), { bad: Boolean(done.problem) });
  };
  dialog(t("Consolidate these?"), content, { verb: t("Consolidate"), submit });
}

function entry({ id, kind, content, sources }, action) {
  const text = stored(content, "four-lines");
  const source = (memory) => h("blockquote", { class: "quiet" }, stored(memory.content, "two-lines"));
  return h(
    "li",
    null,
    row(
      badge(kind === "merge" ? t("Merge") : t("Summary")),
      id ? memoryLink(id, text) : text,
      h("span", { class: "gap" }),
      action,
    ),
    sources.slice(0, MOST_SOURCES).map(source),
    sources.length > MOST_SOURCES && quiet(t("and {n} more", { n: sources.length - MOST_SOURCES })),
  );
}
