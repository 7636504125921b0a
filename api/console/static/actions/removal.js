// Forgetting, which can be undone and so asks nothing, and erasing, which first shows all that it would take.

import { post, remove } from "../api.js";
import { KINDS } from "../vocabulary.js";
import { plural, t } from "../words.js";
import { dialog, toast } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { badge, notice, quiet, stored } from "../ui/widgets.js";

const LISTED = 20;

export async function forget(id, refresh) {
  const address = location.hash;
  const refreshWherever = () => (location.hash === address ? refresh() : dispatchEvent(new Event("hashchange")));
  await remove(`memories/${id}`);
  await refresh();
  toast(t("Forgotten. It will not be recalled."), { undo: () => restore(id, refreshWherever) });
}

export async function restore(id, refresh) {
  await post(`memories/${id}/restore`);
  await refresh();
  toast(t("Restored."));
}

export async function erase(id, then) {
  const { items, counts } = await post("erasures", { id, dry_run: true });
  const total = Object.values(counts).reduce((sum, count) => sum + count, 0);
  const entry = (item) => h("li", { class: "labelled" }, badge(KINDS[item.kind]), stored(item.excerpt, "one-line"));
  const content = [
    notice("warn", t("The keys that open this text are destroyed. Nobody can undo that.")),
    h("p", null, plural(total, "This erases {n} item:", "This erases {n} items:")),
    h("ul", null, items.slice(0, LISTED).map(entry)),
    total > LISTED && quiet(t("and {n} more", { n: total - LISTED })),
  ];
  const submit = async () => {
    await post("erasures", { id });
    toast(t("Erased. The receipt is in Review."));
    then();
  };
  dialog(t("Erase for good?"), content, { verb: t("Erase"), tone: "danger", submit });
}
