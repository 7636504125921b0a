// Reporting a memory as helpful or wrong.

import { post, remove } from "../api.js";
import { t } from "../words.js";
import { acting, dialog, toast } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { button, quotation, stored } from "../ui/widgets.js";
import { forget } from "./forgetting.js";

export function feedbackButtons({ id, content }, refresh) {
  async function report(outcome) {
    const { fading, position } = await post("feedback", { memory_ids: [id], outcome });
    // The node would forget it at its next sweep. Doing so now lets the page show it, and offer to undo it.
    if (fading.length) return forget({ kind: "memory", id }, refresh, t("Reported as wrong"));
    await refresh();
    const news = outcome > 0 ? t("Reported as helpful. Its score rises.") : t("Reported as wrong. Its score falls.");
    // It is named, since its new score may have moved it out of sight.
    toast([news, stored(content, "two-lines")], { undo: () => withdraw(position) });
  }

  async function withdraw(position) {
    await remove(`memories/${id}/feedback`, { position }).finally(refresh);
    toast(t("The report is taken back."));
  }

  async function wrong() {
    const { fading } = await post("feedback", { memory_ids: [id], outcome: -1, dry_run: true });
    if (!fading.length) return report(-1);
    const warning = t("One more report takes its score so low that it is forgotten. You can restore it afterwards.");
    dialog(t("Report it and forget it?"), [quotation(content), h("p", null, warning)], {
      verb: t("Report and forget"),
      tone: "danger",
      submit: () => report(-1),
    });
  }

  return [
    button(
      t("Helpful"),
      acting(() => report(1)),
      { symbol: "helped", name: `helped ${id}` },
    ),
    button(t("Wrong"), acting(wrong), { symbol: "wrong", name: `wrong ${id}` }),
  ];
}
