// The sign-in page.

import { dropCredential, signIn } from "../api.js";
import { t } from "../words.js";
import { acting } from "../ui/dialogs.js";
import { fill, h } from "../ui/dom.js";
import { preferences } from "../ui/preferences.js";
import { button, code, field, notice } from "../ui/widgets.js";

export function brand() {
  return h("div", { class: "brand" }, h("img", { src: "console/seal.svg", alt: "" }), "Daicho");
}

/** `problem` says why an earlier session ended. */
export function signInPage(enter, problem) {
  document.title = `${t("Sign in")} · Daicho`;
  const key = h("input", { type: "password", required: true, autocomplete: "current-password" });
  const identity = h("input", { type: "text", maxlength: 200, autocomplete: "off" });
  const verdict = h("div", { class: "verdict" }, problem && refusal(problem));
  const onsubmit = acting(
    async () => {
      await signIn({ key: key.value.trim(), identity: identity.value.trim() });
      enter();
    },
    (refused) => {
      dropCredential();
      fill(verdict, refusal(refused));
      key.select();
    },
  );
  const form = h(
    "form",
    { class: "panel", onsubmit },
    h("h1", null, t("Sign in")),
    h("p", { class: "quiet" }, t("See and correct what your agents remember.")),
    field(t("API key"), key, t("It is kept in this tab only, until you close it or sign out.")),
    h(
      "details",
      null,
      h("summary", null, t("Open a shared identity")),
      field(t("Identity"), identity, t("One for which the key has a grant.")),
    ),
    verdict,
    button(t("Sign in"), null, { type: "submit", tone: "primary" }),
    h("p", { class: "quiet hint" }, t("No key yet?"), code("daicho key create --identity NAME --role owner")),
  );
  return h("main", { class: "signin" }, brand(), form, preferences());
}

function refusal(problem) {
  return notice("bad", problem.status === 401 && h("b", null, t("This key does not work.")), problem.message);
}
