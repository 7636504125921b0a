// One conversation, in order. Its address names one of its messages, and it opens at the page that has that one.

import { get, may } from "../api.js";
import { speaker } from "../vocabulary.js";
import { plural, t } from "../words.js";
import { eraseButton } from "../actions/erasure.js";
import { forgetButton, forgetConversation, restoreButton, restoreConversation } from "../actions/forgetting.js";
import { acting } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { loaded, turning } from "../ui/loading.js";
import * as ui from "../ui/widgets.js";

const PAGE_SIZE = 100;

export function conversationPage(id) {
  const shown = loaded(
    () => get(`messages/${id}/conversation`, { forgotten: true, limit: PAGE_SIZE }),
    (conversation, refresh) => draw(conversation, id, refresh),
  );
  return ui.itemPage(t("Conversation"), "conversations", t("Conversations"), shown);
}

function draw(conversation, id, refresh) {
  const { messages, offset, total, earlier, later } = conversation;

  function afterErasure(gone) {
    if (!gone.has(id)) return refresh();
    const survivor = [...messages.map((each) => each.id), earlier, later].find((each) => each && !gone.has(each));
    location.replace(survivor ? `#/conversations/${survivor}` : "#/conversations");
  }

  const entry = (message, index) =>
    h(
      "li",
      { class: `turn step ${message.role} ${message.id === id && index > 0 ? "target" : ""}`, tabindex: -1 },
      ui.row(
        h("b", null, ui.stored(speaker(message))),
        ui.quiet(ui.moment(message.timestamp)),
        message.forgotten && ui.stateBadge("forgotten"),
        h("span", { class: "gap" }),
        may("agent") &&
          (message.forgotten ? restoreButton : forgetButton)({ kind: "message", id: message.id }, refresh),
        may("owner") && eraseButton({ id: message.id }, afterErasure),
      ),
      h("div", { class: message.forgotten ? "text quiet" : "text" }, ui.stored(message.content)),
    );
  const open = (message) => message && (() => (location.hash = `#/conversations/${message}`));
  const place = t("{first} to {last} of {total}", { first: offset + 1, last: offset + messages.length, total });
  return h(
    "div",
    { class: "stack" },
    head(conversation, refresh),
    h(
      "div",
      { class: "panel" },
      h("ol", { class: "items" }, messages.map(entry)),
      turning(place, open(earlier), open(later)),
    ),
  );
}

function head({ session_id, domain, total, forgotten }, refresh) {
  const whole = { session_id, domain };
  const change = (label, action, symbol) =>
    ui.button(
      label,
      acting(() => action(whole, refresh)),
      { symbol, name: "whole" },
    );
  return h(
    "div",
    { class: "panel statement" },
    h("h1", null, ui.stored(session_id)),
    ui.row(
      ui.quiet(ui.stored(domain), " · ", plural(total, "{n} message", "{n} messages")),
      forgotten > 0 && ui.badge(t("{n} forgotten", { n: forgotten }), "warn"),
      h("span", { class: "gap" }),
      may("agent") && [
        forgotten > 0 && change(t("Restore the conversation"), restoreConversation, "restore"),
        forgotten < total && change(t("Forget the conversation"), forgetConversation, "forget"),
      ],
      may("owner") && eraseButton(whole, () => location.replace("#/conversations"), t("Erase the conversation")),
    ),
  );
}
