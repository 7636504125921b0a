// Switching to another identity, for which the key has a grant.

import { actAs, get, namesIdentity, session } from "../api.js";
import { t } from "../words.js";
import { acting, dialog } from "../ui/dialogs.js";
import { fill, h } from "../ui/dom.js";
import { debounced } from "../ui/filters.js";
import { loaded } from "../ui/loading.js";
import { dropPlaces } from "../ui/places.js";
import { button, field, quiet, stored, trouble } from "../ui/widgets.js";

const LISTED = 50;
const TYPING_MS = 200;

export function switchIdentity() {
  const name = h("input", {
    type: "text",
    name: "identity",
    required: true,
    maxlength: 200,
    autocomplete: "off",
    oninput: debounced(() => list.isConnected && list.refresh(), TYPING_MS),
  });
  const verdict = h("div", { class: "verdict" });
  const choice = (label, identity, more) => {
    const onclick = acting(
      () => open(identity),
      (problem) => fill(verdict, trouble(problem)),
    );
    return button(label, onclick, { tone: "plain", name: `identity ${identity}`, ...more });
  };
  const list = loaded(
    () => get("identities", { prefix: name.value.trim(), limit: LISTED }),
    ({ identities, cursor }) =>
      h(
        "div",
        { class: "choices" },
        identities.map(({ identity }) => {
          const current = identity === session.status.identity;
          return choice(stored(identity, "one-line"), identity, {
            symbol: current ? "check" : "profile",
            disabled: current,
          });
        }),
        cursor && quiet(t("There are more. Type the start of a name to narrow the list.")),
        !cursor && !identities.length && quiet(t("The key has no such identity that holds anything.")),
      ),
  );
  const content = [
    field(t("Identity"), name, t("Choose one below, or type the name of one for which the key has a grant.")),
    list,
    namesIdentity() && choice(t("Back to the key's own identity"), "", { symbol: "back" }),
    verdict,
  ];
  dialog(t("Switch identity"), content, { verb: t("Switch"), submit: () => open(name.value.trim()) });
}

/** It loads the console afresh, so that nothing of one identity is shown, or undone, as the other. */
async function open(identity) {
  await actAs(identity);
  dropPlaces();
  history.replaceState(null, "", location.hash.split("/", 2).join("/") || location.pathname);
  location.reload();
}
