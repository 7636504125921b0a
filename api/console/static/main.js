// The frame round the pages, and the way between them.

import { dropCredential, hasCredential, may, session, signIn } from "./api.js";
import { ROLES } from "./vocabulary.js";
import { t } from "./words.js";
import { healthPage } from "./pages/health.js";
import { memoriesPage } from "./pages/memories.js";
import { memoryPage } from "./pages/memory.js";
import { operationsPage } from "./pages/operations.js";
import { playgroundPage } from "./pages/playground.js";
import { countWaiting, reviewPage, waiting } from "./pages/review.js";
import { brand, signInPage } from "./pages/signin.js";
import { toasts } from "./ui/dialogs.js";
import { fill, h, icon } from "./ui/dom.js";
import { onKey, showShortcuts } from "./ui/keyboard.js";
import { preferences } from "./ui/preferences.js";
import { button, empty, failure, quiet, stored } from "./ui/widgets.js";

const PAGES = [
  { name: "memories", title: t("Memories"), draw: (id) => (id ? memoryPage(id) : memoriesPage()) },
  { name: "playground", title: t("Playground"), draw: playgroundPage },
  { name: "review", title: t("Review"), draw: reviewPage, count: waiting },
  { name: "health", title: t("Health"), draw: healthPage },
  { name: "operations", title: t("Operations"), draw: operationsPage, role: "operator" },
];
const main = h("main", { tabindex: -1 });

/** Addresses hold page names and ids only, so no stored text or query enters the browser's history. */
function route() {
  const [, name, id] = (location.hash || "#/memories").match(/^#\/(\w+)(?:\/([\w-]+))?$/) ?? [];
  const shown = PAGES.find((each) => each.name === name && may(each.role ?? "reader"));
  document.querySelector("dialog")?.close();
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
  fill(
    main,
    shown ? shown.draw(id) : empty("search", t("Not found"), t("The console has no such page for your role.")),
  );
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
  countWaiting();
}

function sidebar() {
  const link = ({ name, title, count }, index) =>
    h("a", { href: `#/${name}`, "aria-keyshortcuts": index + 1 }, icon(name), title, count);
  const { identity, role } = session.status;
  return h(
    "aside",
    null,
    brand(),
    h("nav", null, PAGES.filter((each) => may(each.role ?? "reader")).map(link)),
    h(
      "footer",
      null,
      h("div", { class: "who" }, stored(identity, "one-line"), quiet(ROLES[role])),
      preferences(),
      button(t("Keyboard shortcuts"), showShortcuts, { symbol: "keyboard", tone: "plain wide-only", key: "?" }),
      button(t("Sign out"), signOut, { symbol: "out", tone: "plain" }),
    ),
  );
}

function enter() {
  session.onRevoked = (problem) => {
    session.onRevoked = () => {};
    removeEventListener("hashchange", route);
    // Pages remember their filters and queries, which the next person to sign in must not be shown.
    askForKey(problem, () => location.reload());
  };
  const skip = button(t("Skip to the content"), () => main.focus(), { tone: "skip" });
  fill(document.body, h("div", { class: "frame" }, skip, sidebar(), main), toasts);
  addEventListener("hashchange", route);
  route();
}

function askForKey(problem, then = enter) {
  dropCredential();
  fill(document.body, signInPage(then, problem)).querySelector("input").focus();
}

function signOut() {
  dropCredential();
  history.replaceState(null, "", location.pathname);
  location.reload();
}

async function start() {
  if (!hasCredential()) return askForKey();
  try {
    await signIn();
  } catch (problem) {
    if ([401, 403].includes(problem.status)) return askForKey(problem);
    return fill(document.body, h("main", { class: "signin" }, brand(), failure(problem, start)));
  }
  enter();
}

addEventListener("keydown", onKey);
addEventListener("pageshow", (event) => event.persisted && location.reload()); // Back must not undo a sign-out
start();
