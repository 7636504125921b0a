// Downloads the audit trail of an identity for a period.

import { download, may, session } from "../api.js";
import { Problem } from "../problems.js";
import { t } from "../words.js";
import { acting, toast } from "../ui/dialogs.js";
import { fill, h } from "../ui/dom.js";
import { check, form, pointOut, timeInput } from "../ui/forms.js";
import * as ui from "../ui/widgets.js";

const FORMATS = Object.entries({ csv: "CSV", jsonl: "JSON Lines", parquet: "Parquet", avro: "Avro" });
const KEPT_MS = 60_000;

export function auditPage() {
  const lead = t("Every write, recall, forget and refusal, with who did it and when.");
  if (session.status.domains) {
    const why = t("The audit covers all of an identity's domains, and this key is limited to some.");
    return ui.page(t("Audit"), lead, null, ui.notice("warn", why));
  }
  const value = session.status.identity;
  const identity = h("input", { type: "text", name: "identity", value, maxlength: 200, required: !may("operator") });
  const [since, until] = ["since", "until"].map((name) => timeInput({ name }, "date"));
  const format = ui.select(t("Format"), FORMATS, "csv");
  const signed = ui.checkbox(t("Add a signed manifest, in a zip file"));
  const verdict = h("div", { class: "verdict" });

  async function save() {
    fill(verdict);
    check(fields);
    if (until.value && until.value < since.value)
      throw new Problem(422, t("It is before the first day."), { field: "until" });
    const manifest = signed.control.checked;
    const query = { identity: identity.value.trim(), since: midnight(since.value), until: midnight(until.value, 1) };
    const file = await download("audit", { ...query, format: format.value, manifest });
    const name = ["audit", query.identity, since.value, until.value].filter(Boolean).join("_");
    const href = URL.createObjectURL(file);
    h("a", { href, download: `${name}.${manifest ? "zip" : format.value}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), KEPT_MS);
    toast(t("The file is ready, in your browser's downloads."));
  }

  const whose = may("operator")
    ? t("Leave it empty for all identities. Text is included only where you are an owner.")
    : t("Your own, or one for which the key has an owner's grant.");
  const fields = form(
    { class: "panel padded narrow", onsubmit: acting(save, (problem) => fill(verdict, pointOut(fields, problem))) },
    ui.field(t("Identity"), identity, whose),
    h("div", { class: "pair" }, ui.field(t("First day"), since), ui.field(t("Last day"), until)),
    h("small", { class: "quiet" }, t("Both days are included, in your time zone. Leave either empty for no limit.")),
    ui.field(t("Format"), format),
    signed,
    verdict,
    ui.row(ui.button(t("Download"), null, { type: "submit", tone: "primary", symbol: "audit" })),
  );
  return ui.page(t("Audit"), lead, null, fields);
}

/** The start of a day in the reader's time zone, or of one so many days later. */
function midnight(day, later = 0) {
  if (!day) return null;
  const time = new Date(`${day}T00:00`);
  time.setDate(time.getDate() + later);
  return time.toISOString();
}
