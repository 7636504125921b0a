// Consolidation, with its preview and its undoing, and the memories that are fit for a static prompt.

import { LONG_PATIENCE_MS, get, may, post, remove } from "../api.js";
import { t } from "../words.js";
import { acting, dialog, toast } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { Pager, loaded, refreshAll } from "../ui/loading.js";
import { badge, button, empty, items, memoryLink, nodeSays, notice, panel, row, stored } from "../ui/widgets.js";

const PAGE_SIZE = 10;
const MOST_AT_ONCE = 200;
const UNFOLDED_SOURCES = 5;

export function consolidation() {
  const pager = new Pager("consolidations");
  const undo = ({ id }) => {
    const action = async () => {
      await remove(`consolidations/${id}`).finally(refreshAll);
      toast(t("Undone. The memories are separate again."));
    };
    return may("agent") && button(t("Undo"), acting(action), { symbol: "restore", name: id });
  };
  const list = loaded(
    () => pager.fetch("consolidations", { limit: PAGE_SIZE }),
    ({ consolidations, cursor }, refresh) => [
      consolidations.length
        ? items(consolidations.map((each) => entry(each, undo(each))))
        : empty("copy", t("Nothing is consolidated"), t("Repeats are merged, and keep links to their sources.")),
      pager.controls(cursor, refresh),
    ],
  );
  return panel(t("Consolidation"), may("agent") && button(t("Preview"), acting(preview)), list);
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

/** The run is given the plans that were shown, and the node carries out no other. */
async function preview() {
  const planned = await post("consolidations", { dry_run: true }, LONG_PATIENCE_MS);
  const shown = planned.consolidations.slice(0, MOST_AT_ONCE);
  const rest = planned.consolidations.length - shown.length;
  if (!shown.length) {
    return toast(summariesLeft(planned) ?? t("There is nothing to consolidate."), { bad: Boolean(planned.problem) });
  }
  const content = [
    planned.problem && notice("warn", summariesLeft(planned)),
    rest > 0 && notice("accent", t("Only these are done now. {n} more wait for the next preview.", { n: rest })),
    items(shown.map((each) => entry(each))),
  ];
  const submit = async () => {
    const done = await post("consolidations", { only: shown.map(({ plan }) => plan) }, LONG_PATIENCE_MS);
    const left = shown.length - done.consolidations.length;
    await refreshAll();
    const news = [
      t("Consolidated: {n}.", { n: done.consolidations.length }),
      left > 0 && (summariesLeft(done) ?? t("Left alone, because they changed after the preview: {n}.", { n: left })),
    ];
    toast(news.flat(), { bad: left > 0 });
  };
  dialog(t("Consolidate these?"), content, { verb: t("Consolidate"), submit });
}

function summariesLeft({ problem }) {
  return problem && [t("The language model failed, so summaries are left for later."), nodeSays({ detail: problem })];
}

function entry({ id, kind, content, sources }, action) {
  const text = stored(content);
  const quoted = sources.map((memory) => h("blockquote", { class: "quiet" }, stored(memory.content)));
  const folded = quoted.splice(UNFOLDED_SOURCES);
  return h(
    "li",
    null,
    row(
      badge(kind === "merge" ? t("Merge") : t("Summary")),
      id ? memoryLink(id, text) : text,
      h("span", { class: "gap" }),
      action,
    ),
    quoted,
    folded.length > 0 && h("details", null, h("summary", null, t("and {n} more", { n: folded.length })), folded),
  );
}
