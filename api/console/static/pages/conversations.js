// The list of conversations or, for a search, of the messages that match.

import { STATES, speaker } from "../vocabulary.js";
import { number, t } from "../words.js";
import { domainSelect } from "../ui/domains.js";
import { filteredList, searchBox } from "../ui/filters.js";
import * as ui from "../ui/widgets.js";

const PAGE_SIZE = 50;
const UNFILTERED = { contains: "", domain: "*", state: "current" };

export function conversationsPage() {
  const states = ["current", "forgotten"].map((state) => [state, STATES[state]]);
  const list = filteredList("conversations", UNFILTERED, {
    controls: (filters, by) => [
      searchBox(t("Search what was said"), filters.contains, by("contains")),
      domainSelect(filters.domain, by("domain"), { counted: "messages" }),
      ui.select(t("State"), states, filters.state, by("state")),
    ],
    load: (pager, filters) =>
      filters.contains
        ? pager.fetch("messages", { ...filters, newest_first: true, limit: PAGE_SIZE })
        : pager.fetch("sessions", { ...filters, limit: PAGE_SIZE }),
    draw: ({ sessions, messages }, { contains }) =>
      (sessions ?? messages).length > 0 && (sessions ? conversations(sessions) : matches(messages, contains)),
    nothing: () =>
      ui.empty(
        "conversations",
        t("No conversations to show"),
        t("The messages that your agents ingest appear here. Forgotten ones are under their own state."),
      ),
    noMatch: t("No message matches"),
  });
  return ui.page(
    t("Conversations"),
    t("Recall finds these messages too, whether or not a memory was drawn from them."),
    null,
    list,
  );
}

function conversations(sessions) {
  const summary = (session) =>
    ui.row(
      ui.itemLink("message", session.first_message_id, ui.stored(session.opening, "two-lines")),
      ui.code(session.session_id),
    );
  return ui.table(
    sessions,
    [t("Conversation"), summary, "main"],
    [t("Domain"), (session) => ui.stored(session.domain, "one-line"), "wide-only"],
    [t("Messages"), (session) => number(session.messages), "figure"],
    [t("Last message"), (session) => ui.moment(session.last_at), "wide-only"],
  );
}

function matches(messages, words) {
  const summary = (message) =>
    ui.row(ui.itemLink("message", message.id, ui.excerpt(message.content, words)), ui.code(message.session_id));
  return ui.table(
    messages,
    [t("Message"), summary, "main"],
    [t("Speaker"), (message) => ui.stored(speaker(message), "one-line"), "wide-only"],
    [t("Domain"), (message) => ui.stored(message.domain, "one-line"), "wide-only"],
    [t("When"), (message) => ui.moment(message.timestamp), "wide-only"],
  );
}
