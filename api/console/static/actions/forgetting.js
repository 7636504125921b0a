// Forgetting, which can be undone and so asks nothing, and restoring.

import { get, post, remove } from "../api.js";
import { refusal } from "../problems.js";
import { NOT_RECALLED, replaced } from "../vocabulary.js";
import { list, plural, t } from "../words.js";
import { acting, toast } from "../ui/dialogs.js";
import { button } from "../ui/widgets.js";

const pathOf = ({ kind, id }) => `${kind === "document" ? "documents" : "memories"}/${id}`;

/** An item is a `kind` and an `id`. The two buttons share a name, so the focus passes from one to the other. */
export function forgetButton(item, refresh, more) {
  const options = { symbol: "forget", name: `hide ${item.id}`, ...more };
  return button(
    t("Forget"),
    acting(() => forget(item, refresh)),
    options,
  );
}

export function restoreButton(item, refresh) {
  return button(
    t("Restore"),
    acting(() => restore(item, refresh)),
    { symbol: "restore", name: `hide ${item.id}` },
  );
}

export async function forget(item, refresh, reason) {
  await remove(pathOf(item), { reason });
  await refresh();
  const drawn = item.kind === "message" && t("Any memory that was drawn from it stays as it is.");
  toast([t("Forgotten. It will not be recalled."), drawn], { undo: () => restore(item, refresh) });
}

/** One route undoes a forget and then a supersession, so a memory must still be in the `state` being undone. */
export async function restore({ state = "forgotten", ...item }, refresh) {
  if (item.kind === "memory") {
    const { memory } = await get(`${pathOf(item)}/history`);
    if ((memory.state === "forgotten") !== (state === "forgotten")) {
      await refresh();
      throw refusal(409);
    }
  }
  const { superseded = [] } = await post(`${pathOf(item)}/restore`);
  const [history] = await Promise.all([item.kind !== "message" && get(`${pathOf(item)}/history`), refresh()]);
  if (!history) {
    const caveat = t("Recall still hides a sentence whose memory is forgotten or replaced.");
    return toast([t("No longer forgotten."), caveat]);
  }
  const obstacle = NOT_RECALLED[(history.memory ?? history).state];
  const [undone, beside] =
    state === "forgotten"
      ? [t("No longer forgotten, but still hidden.")]
      : [t("No longer superseded, but still hidden."), t("It no longer counts as changed by the later memory.")];
  if (obstacle) return toast([undone, obstacle]);
  toast([t("Restored."), replaced(superseded) || beside]);
}

/** A conversation is a `session_id` and a `domain`. */
export async function forgetConversation(conversation, refresh) {
  const changed = await remove("sessions", conversation);
  await refresh();
  const staying = t("Memories that someone wrote, corrected or pinned stay as they are.");
  const news = [t("Forgotten: {what}.", counted(changed)), staying];
  toast(news, { undo: () => restoreConversation(conversation, refresh) });
}

export async function restoreConversation(conversation, refresh) {
  const changed = await post("sessions/restore", conversation);
  await refresh();
  const apart = t("Its messages were forgotten one by one, so restore each by itself.");
  toast(changed.messages ? t("No longer forgotten: {what}.", counted(changed)) : apart, { bad: !changed.messages });
}

function counted({ messages, memories }) {
  const parts = [plural(messages, "{n} message", "{n} messages")];
  if (memories) parts.push(plural(memories, "{n} memory drawn from it", "{n} memories drawn from it"));
  return { what: list(parts) };
}
