// The frame round the pages, and the way between them.

import { dropCredential, hasCredential, may, session, signIn } from "./api.js";
import { ROLES } from "./vocabulary.js";
import { t } from "./words.js";
import { countWaiting, waiting } from "./actions/consent.js";
import { switchIdentity } from "./actions/identities.js";
import { auditPage } from "./pages/audit.js";
import { conversationPage } from "./pages/conversation.js";
import { conversationsPage } from "./pages/conversations.js";
import { documentPage } from "./pages/document.js";
import { documentsPage } from "./pages/documents.js";
import { healthPage } from "./pages/health.js";
import { memoriesPage } from "./pages/memories.js";
import { memoryPage } from "./pages/memory.js";
import { operationsPage } from "./pages/operations.js";
import { playgroundPage } from "./pages/playground.js";
import { profilePage } from "./pages/profile.js";
import { reviewPage } from "./pages/review.js";
import { brand, signInPage } from "./pages/signin.js";
import { hasUnsavedInput, toasts } from "./ui/dialogs.js";
import { fill, h, icon } from "./ui/dom.js";
import { onKey, showShortcuts } from "./ui/keyboard.js";
import { allLoaded } from "./ui/loading.js";
import { arrive, dropPlaces, leave, savePlaces, startAtTop } from "./ui/places.js";
import { preferences } from "./ui/preferences.js";
import { ignoreRepeats } from "./ui/repeats.js";
import { button, empty, failure, quiet, stored } from "./ui/widgets.js";

const PAGES = [
  { name: "memories", title: t("Memories"), draw: memoriesPage, drawOne: memoryPage },
  { name: "conversations", title: t("Conversations"), draw: conversationsPage, drawOne: conversationPage },
  { name: "documents", title: t("Documents"), draw: documentsPage, drawOne: documentPage },
  { name: "profile", title: t("Profile"), draw: profilePage },
  { name: "playground", title: t("Playground"), draw: playgroundPage },
  { name: "review", title: t("Review"), draw: reviewPage, count: waiting },
  { name: "health", title: t("Health"), draw: healthPage },
  { name: "audit", title: t("Audit"), draw: auditPage, role: "owner" },
  { name: "operations", title: t("Operations"), draw: operationsPage, role: "operator" },
];
const main = h("main", { tabindex: -1 });

/** The address of the page that is shown, once it has loaded. */
let reached = null;

/** Addresses hold page names and ids only, so no stored text or query enters the browser's history. */
async function route() {
  const address = location.hash || "#/memories";
  const [, name, id] = address.match(/^#\/(\w+)(?:\/([\w-]+))?$/) ?? [];
  if (reached) leave(reached);
  reached = null;
  if (!hasUnsavedInput()) document.querySelector("dialog")?.close();
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
  const page = pageAt(name, id);
  fill(main, page).focus({ preventScroll: true });
  scrollTo(0, 0);
  countWaiting();
  await allLoaded();
  if (page.isConnected) arrive((reached = address));
}

function pageAt(name, id) {
  if (session.status.requires_identity) {
    const choose = button(t("Switch identity"), switchIdentity, { tone: "primary" });
    return empty("profile", t("Choose an identity"), t("This key acts only as an identity that you name."), choose);
  }
  const page = PAGES.find((each) => each.name === name && may(each.role ?? "reader"));
  const draw = id ? page?.drawOne : page?.draw;
  return draw ? draw(id) : empty("search", t("Not found"), t("The console has no such page for your role."));
}

function sidebar() {
  const link = ({ name, title, count }, index) => {
    const href = `#/${name}`;
    return h("a", { href, "aria-keyshortcuts": index + 1, onclick: () => startAtTop(href) }, icon(name), title, count);
  };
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
      button(t("Switch identity"), switchIdentity, { symbol: "switch", tone: "plain" }),
      button(t("Keyboard shortcuts"), showShortcuts, { symbol: "keyboard", tone: "plain wide-only", key: "?" }),
      button(t("Sign out"), signOut, { symbol: "out", tone: "plain" }),
      preferences(),
    ),
  );
}

function enter() {
  session.onRevoked = askForKey;
  const skip = button(t("Skip to the content"), () => main.focus(), { tone: "skip" });
  fill(document.body, h("div", { class: "frame" }, skip, sidebar(), main), toasts);
  addEventListener("hashchange", route);
  route();
}

/** `problem` says why a session ended. Its filters and queries must not be shown to the next person who signs in. */
function askForKey(problem) {
  session.onRevoked = () => {};
  removeEventListener("hashchange", route);
  reached = null;
  dropCredential();
  if (problem) dropPlaces();
  fill(document.body, signInPage(problem ? () => location.reload() : enter, problem))
    .querySelector("input")
    .focus();
}

function signOut() {
  dropCredential();
  dropPlaces();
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

history.scrollRestoration = "manual"; // the browser would try before the page has loaded
ignoreRepeats();
addEventListener("keydown", onKey);
addEventListener("beforeunload", (event) => hasUnsavedInput() && event.preventDefault());
addEventListener("pagehide", () => {
  if (reached) leave(reached);
  savePlaces();
});
addEventListener("pageshow", (event) => event.persisted && location.reload()); // Back must not undo a sign-out
start();
