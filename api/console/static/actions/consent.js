// An owner's answer to what the gate holds.

import { get, post } from "../api.js";
import { NOT_RECALLED, replaced } from "../vocabulary.js";
import { t } from "../words.js";
import { acting, dialog, toast } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { button, quotation } from "../ui/widgets.js";

const MOST_COUNTED = 25;
const TOO_LATE = {
  404: t("It no longer waits. Someone else may have allowed it or declined it, or its time has passed."),
  409: t("It can no longer be allowed: its time has passed, or what it belongs to has changed."),
};

/** The number beside the name of Review in the sidebar. */
export const waiting = h("span", { class: "count" });

export function countWaiting() {
  get("proposals", { status: "needs_consent", limit: MOST_COUNTED }).then(
    ({ proposals, cursor }) =>
      (waiting.textContent = proposals.length ? `${proposals.length}${cursor ? "+" : ""}` : ""),
    () => {}, // the page's own request fails too, and says why
  );
}

export function consentButtons({ id, content, part_of }, refresh) {
  const path = `proposals/${id}/consent`;
  const update = () => Promise.all([countWaiting(), refresh()]);

  async function answer(allow) {
    toast(outcome(await post(path, { allow }).catch(tooLate)));
    await update();
  }

  /** It may supersede other memories, or be a new wording of one. */
  async function allow() {
    const { status, memory, superseded } = await post(path, { dry_run: true }).catch(tooLate);
    const others = await Promise.all(superseded.map((other) => get(`memories/${other}/history`)));
    const displaced = [status === "stored" && !part_of && memory, ...others.map((each) => each.memory)].filter(Boolean);
    if (!displaced.length) return answer(true);
    const texts = [
      quotation(content),
      h("b", null, t("It takes the place of:")),
      displaced.map((each) => quotation(each.content)),
    ];
    dialog(t("Allow and replace?"), texts, { verb: t("Allow"), submit: () => answer(true) });
  }

  async function tooLate(problem) {
    await update();
    problem.message = TOO_LATE[problem.status] ?? problem.message;
    throw problem;
  }

  const decline = () =>
    dialog(t("Decline and erase?"), quotation(content), {
      verb: t("Decline"),
      tone: "danger",
      submit: () => answer(false),
    });
  return [
    button(t("Decline"), decline, { tone: "risky", name: `decline ${id}` }),
    button(t("Allow"), acting(allow), { symbol: "check", tone: "primary", name: `allow ${id}` }),
  ];
}

function outcome({ status, memory, recallable, superseded }) {
  if (status === "erased") return t("Declined, and erased.");
  return [
    status === "duplicate" ? t("Allowed. It was already known, so nothing was added.") : t("Allowed."),
    recallable
      ? t("It can now be recalled.")
      : (NOT_RECALLED[memory?.state] ?? t("It is not recalled, as it has expired or is hidden.")),
    replaced(superseded),
  ];
}
