// The sign-in page.

import { dropCredential, signIn } from "../api.js";
import { t } from "../words.js";
import { acting } from "../ui/dialogs.js";
import { fill, h } from "../ui/dom.js";
import { check, form, pointOut } from "../ui/forms.js";
import { preferences } from "../ui/preferences.js";
import { button, code, field, trouble } from "../ui/widgets.js";

export function brand() {
  return h("div", { class: "brand" }, h("img", { src: "console/seal.svg", alt: "" }), "Daicho");
}

/** `problem` says why an earlier session ended. */
export function signInPage(enter, problem) {
  document.title = `${t("Sign in")} · Daicho`;
  const key = h("input", { type: "password", name: "key", required: true, autocomplete: "current-password" });
  const identity = h("input", { type: "text", name: "identity", maxlength: 200, autocomplete: "off" });
  const verdict = h("div", { class: "verdict" }, problem && trouble(problem));
  const onsubmit = acting(
    async () => {
      check(fields);
      await signIn({ key: key.value.trim(), identity: identity.value.trim() });
      enter();
    },
    (refused) => {
      dropCredential();
      key.select();
      fill(verdict, pointOut(fields, refused));
    },
  );
  const fields = form(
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
  return h("main", { class: "signin" }, brand(), fields, preferences());
}
