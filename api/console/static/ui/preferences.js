// The theme and the language, which the browser keeps.

import { language, t } from "../words.js";
import { h } from "./dom.js";
import { select } from "./widgets.js";

const root = document.documentElement;
root.dataset.theme = localStorage.getItem("daicho.theme") ?? "system";

export function preferences() {
  const themes = Object.entries({ system: t("System"), light: t("Light"), dark: t("Dark") });
  const languages = Object.entries({ en: "English", ja: "日本語" });
  return h(
    "div",
    { class: "preferences" },
    select(t("Theme"), themes, root.dataset.theme, (theme) => {
      localStorage.setItem("daicho.theme", theme);
      root.dataset.theme = theme;
    }),
    select(t("Language"), languages, language, (chosen) => {
      localStorage.setItem("daicho.language", chosen);
      location.reload();
    }),
  );
}
