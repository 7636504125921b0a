// Questions to the reader, and news of what an action did.

import { Problem } from "../api.js";
import { t } from "../words.js";
import { fill, h, icon } from "./dom.js";
import { button, notice } from "./widgets.js";

const TOAST_MS = 8000;

export const toasts = h("div", { class: "toasts", "aria-live": "polite" });

export function toast(text, { undo, bad = false } = {}) {
  const undoing = undo && button(t("Undo"), acting(undo), { key: "u" });
  const shown = h("div", { class: "toast", role: bad ? "alert" : null }, icon(bad ? "alert" : "check"), text, undoing);
  fill(toasts, shown);
  setTimeout(() => shown.remove(), TOAST_MS);
}

/** Wraps an action, so that a second click while it runs does nothing, and its failure is shown. */
export function acting(action, report = (problem) => toast(problem.message, { bad: true })) {
  let busy = false;
  return async (event) => {
    event?.preventDefault();
    if (busy) return;
    busy = true;
    const control = event?.submitter ?? event?.currentTarget;
    control?.setAttribute("aria-busy", "true");
    try {
      await action();
    } catch (error) {
      if (!(error instanceof Problem)) reportError(error);
      report(error);
    } finally {
      busy = false;
      control?.removeAttribute("aria-busy");
    }
  };
}

/**
 * A modal form. It closes when `submit` gives nothing; what `submit` gives or throws is shown, and the input stays.
 * With no `submit` it only informs.
 */
export function dialog(title, content, { verb, submit, tone = "primary" } = {}) {
  const verdict = h("div", { class: "verdict" });
  const show = (news) => fill(verdict, news).scrollIntoView({ block: "nearest" });
  const onsubmit = acting(
    async () => {
      const objection = await submit();
      if (objection) show(objection);
      else box.close();
    },
    (problem) => show(notice("bad", problem.message)),
  );
  const onkeydown = (event) => {
    if (submit && event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  };
  const leave = button(submit ? t("Cancel") : t("Close"), () => box.close(), { autofocus: tone === "danger" });
  const footer = h("footer", null, leave, submit && button(verb, null, { type: "submit", tone }));
  const form = h("form", { onsubmit, onkeydown }, h("h2", null, title), h("div", null, content, verdict), footer);
  const box = h("dialog", { "aria-label": title, onclose: () => box.remove() }, form);
  document.body.append(box);
  box.showModal();
}
