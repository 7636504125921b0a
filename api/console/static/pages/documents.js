// The list of handoffs, decisions, check results and files, all of which are documents.

import { RECORDS, STATES, kindOf, titleOf } from "../vocabulary.js";
import { t } from "../words.js";
import { domainSelect } from "../ui/domains.js";
import { filteredList, searchBox } from "../ui/filters.js";
import * as ui from "../ui/widgets.js";

const PAGE_SIZE = 25;
const UNFILTERED = { kind: "", contains: "", domain: "*", state: "current" };
const KINDS = [
  ["", t("All")],
  ["handoffs", t("Handoffs")],
  ["decisions", t("Decisions")],
  ["verifications", t("Checks")],
  ["files", t("Files")],
];

export function documentsPage() {
  const states = ["current", "expired", "forgotten"].map((state) => [state, STATES[state]]);
  const list = filteredList("documents", UNFILTERED, {
    controls: (filters, by) => [
      ui.segments(t("Kind"), KINDS, filters.kind, by("kind")),
      searchBox(t("Search names and content"), filters.contains, by("contains")),
      domainSelect(filters.domain, by("domain"), { counted: "documents" }),
      ui.select(t("State"), states, filters.state, by("state")),
    ],
    load(pager, { kind, ...filters }) {
      const collections = kind === "files" ? { except_collection: Object.keys(RECORDS) } : { collection: kind };
      return pager.fetch("documents", { ...filters, ...collections, newest_first: true, limit: PAGE_SIZE });
    },
    draw: ({ documents }, { contains }) => documents.length > 0 && rows(documents, contains),
    nothing: () =>
      ui.empty("documents", t("No documents to show"), t("Agents leave these for whoever takes up the work next.")),
    noMatch: t("No document matches"),
  });
  return ui.page(
    t("Documents"),
    t("Handoffs, decisions, check results and files, kept as they were written."),
    null,
    list,
  );
}

function rows(documents, words) {
  const summary = (each) => [
    ui.row(
      ui.itemLink("document", each.id, ui.stored(titleOf(each), "two-lines")),
      each.collection === "handoffs" && typeof each.attributes.branch === "string" && ui.code(each.attributes.branch),
    ),
    words && ui.quiet(ui.excerpt(each.content, words)),
  ];
  return ui.table(
    documents,
    [t("Document"), summary, "main"],
    [t("Kind"), kindOf],
    [t("Domain"), (each) => ui.stored(each.domain, "one-line"), "wide-only"],
    [t("Updated"), (each) => ui.day(each.updated_at), "wide-only"],
  );
}
