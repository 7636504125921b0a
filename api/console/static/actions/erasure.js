// Erasing, which first shows all that it would take and the copies that it would leave, and then takes no more.

import { post } from "../api.js";
import { KINDS } from "../vocabulary.js";
import { plural, t } from "../words.js";
import { acting, dialog, toast } from "../ui/dialogs.js";
import { fill, h } from "../ui/dom.js";
import { badge, button, itemLink, items, notice, quiet, row, stored } from "../ui/widgets.js";
import { countWaiting } from "./consent.js";

const EXCERPT = 80; // characters, at which the node cuts one
const REASONS = {
  source: t("The memory was drawn from it"),
  copy: t("It says the same"),
  echo: t("It repeats it in a reply"),
  derived: t("It was made from what is erased"),
  other_domain: t("It is in another domain"),
  document: t("A document is erased only by itself"),
  separate: t("It was written separately"),
  mention: t("It only has most of the words"),
};

/** `target` is an `id`, or a `session_id` and a `domain`. `then` is given the ids that went. */
export function eraseButton(target, then, label = t("Erase")) {
  const options = { symbol: "erase", tone: "risky", name: `erase ${target.id ?? ""}` };
  return button(
    label,
    acting(() => erase(target, then)),
    options,
  );
}

async function erase(target, then) {
  const look = () => post("erasures", { ...target, dry_run: true });
  let shown = await look();
  const lists = h("div", { class: "stack" }, preview(shown));

  async function submit() {
    try {
      await post("erasures", { ...target, preview: shown.preview });
    } catch (problem) {
      if (problem.status !== 409) throw problem;
      fill(lists, preview((shown = await look())));
      return notice("warn", t("Nothing was erased, because the list has changed. Check it again."));
    }
    const left = shown.staying.length > 0 && plural(shown.staying.length, "{n} copy stays.", "{n} copies stay.");
    toast([t("Erased. The receipt is in Review."), left]);
    countWaiting();
    await then(new Set(shown.items.map(({ id }) => id)));
  }

  const warning = notice("warn", t("The keys that open this text are destroyed. Nobody can undo that."));
  dialog(t("Erase for good?"), [warning, lists], { verb: t("Erase"), tone: "danger", submit });
}

/** What stays comes first, since the list of what goes may be long. */
function preview({ items: going, staying, staying_is_complete }) {
  const stays = (item) => entry(item, item.kind === "proposal" ? text(item) : itemLink(item.kind, item.id, text(item)));
  return [
    staying.length > 0 && [
      h(
        "h3",
        null,
        plural(
          staying.length,
          "{n} copy stays, unless you erase it too:",
          "{n} copies stay, unless you erase them too:",
        ),
      ),
      items(staying.map(stays)),
    ],
    !staying_is_complete && notice("warn", t("This is too much text to look for every copy, so more may stay.")),
    h("h3", null, plural(going.length, "This erases {n} item, whole:", "This erases {n} items, each of them whole:")),
    items(going.map((item) => entry(item, text(item)))),
  ];
}

function entry({ kind, domain, why }, content) {
  return h("li", null, row(badge(KINDS[kind]), quiet(stored(domain), why in REASONS && ` · ${REASONS[why]}`)), content);
}

/** The sentence for which an item is listed, or else its start. */
function text({ sentence, excerpt }) {
  return stored(sentence ?? ([...excerpt].length < EXCERPT ? excerpt : `${excerpt}…`));
}
