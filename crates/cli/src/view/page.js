// The list of sessions, the search above it, and the buttons that copy commands.

import { about, element, expand, fill, sessionCard, textOf, when } from "./cards.js";
import { bestMatches, folded, mark, parseSearch, placesIn } from "./matching.js";

/**
 * @typedef {import("./cards.js").Session} Session
 * @typedef {import("./matching.js").Search} Search
 * @typedef {{id: string, sessionId: string, kind: string, at: number, branch: ?string, origin: string, text: string, folded: string,
 *   reveal: () => HTMLElement}} Entry A frame, rule or note that a search can find.
 */

const SESSIONS_A_STEP = 50;
const HITS_A_STEP = 20;
const EXCERPT_LEAD = 80;
const EXCERPT_LENGTH = 260;
const SHORTEST_ID = 6;
const TOAST_MS = 3000;
/** Time enough to copy a command by hand. */
const SELECTED_TOAST_MS = 15000;

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {string} id */
const fieldValue = (id) => /** @type {HTMLInputElement} */ (byId(id)).value;

/** @type {{sessions: Session[], words: import("./matching.js").Words}} */
const { sessions, words } = JSON.parse(byId("data").textContent ?? "");

/**
 * A card is built when it is first shown, and then kept, so that it stays open.
 * @type {Map<Session, HTMLDetailsElement>}
 */
const cards = new Map();
let sessionLimit = SESSIONS_A_STEP;
/** @type {Entry[] | undefined} */
let entries;
/** @type {Entry[]} */
let waitingHits = [];
/** @type {Search} */
let search = parseSearch("", words);
let toastTimer = 0;

/** The days that the filters allow, in the reader's time zone. */
function period() {
  const time = (/** @type {string} */ id, /** @type {string} */ clock) => new Date(`${fieldValue(id)}T${clock}`).getTime();
  return { from: time("from", "00:00") || -Infinity, to: time("to", "23:59:59.999") || Infinity };
}

/** Whether a frame passes the filters as they are now. */
function frameFilter() {
  const { from, to } = period();
  const [wantedKind, wantedBranch] = [fieldValue("kind"), fieldValue("branch")];
  return (/** @type {string} */ kind, /** @type {number} */ at, /** @type {?string} */ branch) =>
    at >= from && at <= to && (!wantedKind || kind === wantedKind) && (!wantedBranch || branch === wantedBranch);
}

/** @param {Session} session */
function cardOf(session) {
  const known = cards.get(session);
  if (known) return known;
  const card = sessionCard(session);
  const next = sessions.slice(sessions.indexOf(session) + 1).find((later) => cards.has(later));
  byId("list").insertBefore(card, (next && cards.get(next)) ?? null);
  cards.set(session, card);
  return card;
}

/** Shows the sessions that pass the filters, and those that are open. Returns the former. */
function listSessions() {
  const passes = frameFilter();
  const passing = sessions.filter(({ frames }) => frames.some(([, kind, at, branch]) => passes(kind, at, branch)));
  const shown = passing.slice(0, sessionLimit).map(cardOf);
  for (const card of cards.values()) card.hidden = !card.open;
  for (const card of shown) card.hidden = false;
  byId("more").hidden = passing.length <= sessionLimit;
  byId("listed").textContent = passing.length < sessions.length ? `${passing.length} of ${sessions.length} sessions` : "Sessions";
  return shown;
}

/**
 * @param {Session} session
 * @param {string} id
 */
function revealFrame(session, id) {
  const card = cardOf(session);
  fill(card, session);
  card.hidden = false;
  return byId(`frame-${id}`);
}

/** Newest first. */
function allEntries() {
  const ofFrames = sessions.flatMap((session) =>
    session.frames.map((row) => {
      const [id, kind, at, branch, origin] = row;
      return { id, sessionId: session.outline.session, kind, at, branch, origin, text: textOf(row), reveal: () => revealFrame(session, id) };
    }),
  );
  const statements = /** @type {HTMLElement[]} */ (Array.from(document.querySelectorAll(".statement")));
  const ofStatements = statements.map((card) => ({
    id: card.dataset.id ?? "",
    sessionId: "",
    kind: card.dataset.kind ?? "",
    at: Number(card.dataset.at),
    branch: null,
    origin: card.querySelector(".about")?.textContent?.split(" · ").slice(1).join(" · ") ?? "",
    text: card.querySelector(".body")?.textContent ?? "",
    reveal: () => card,
  }));
  const all = [...ofFrames, ...ofStatements].map((entry) => ({ ...entry, folded: folded(entry.text) }));
  return all.sort((a, b) => b.at - a.at);
}

/**
 * Opens what holds a hit, and brings its first match into view.
 * @param {Entry} entry
 * @param {HTMLElement} hit
 */
function openHit(entry, hit) {
  const card = entry.reveal();
  card.closest("details")?.setAttribute("open", "");
  expand(card, true);
  mark(/** @type {HTMLElement} */ (card.querySelector(".body")), search);
  document.getElementById("back")?.remove();
  const back = element("button", "", "Back to the matches");
  back.id = "back";
  back.addEventListener("click", () => {
    back.remove();
    hit.focus();
  });
  card.prepend(back);
  card.focus({ preventScroll: true });
  (card.querySelector("mark") ?? card).scrollIntoView({ block: "center" });
}

/** @param {Entry} entry */
function hitCard(entry) {
  const { kind, at, branch, origin, text } = entry;
  const start = Math.max(0, (placesIn(text, search)[0]?.start ?? 0) - EXCERPT_LEAD);
  const end = start + EXCERPT_LENGTH;
  const excerpt = element("span", "excerpt", start > 0 ? "…" : "", text.slice(start, end), end < text.length ? "…" : "");
  mark(excerpt, search);
  const hit = element("button", "hit", element("span", "meta", about(kind, when(at), branch, origin)), excerpt);
  hit.addEventListener("click", () => openHit(entry, hit));
  return hit;
}

/** Returns the first of those that it adds. */
function showMoreHits() {
  const added = waitingHits.splice(0, HITS_A_STEP).map(hitCard);
  byId("hits").append(...added);
  byId("more-hits").hidden = waitingHits.length === 0;
  return added[0];
}

/**
 * By the start of an id, by words or, if the search has none, by its signs.
 * @param {Entry[]} passing
 */
function matchesAmong(passing) {
  const [typed] = search.phrases;
  const named = passing.filter(({ id, sessionId }) => id.startsWith(typed) || sessionId.startsWith(typed));
  if (typed.length >= SHORTEST_ID && named.length > 0) return { found: named, most: search.words.length };
  if (search.words.length > 0) return bestMatches(passing, search);
  return { found: passing.filter((entry) => entry.folded.includes(typed)), most: 0 };
}

function listHits() {
  search = parseSearch(fieldValue("search"), words);
  byId("hits").replaceChildren();
  document.getElementById("back")?.remove();
  byId("results").hidden = !fieldValue("search").trim() && !fieldValue("kind");
  if (byId("results").hidden) return;
  entries ??= allEntries();
  const passes = frameFilter();
  const passing = entries.filter(({ kind, at, branch }) => passes(kind, at, branch));
  const { found, most } = matchesAmong(passing);
  const partly = found.length > 0 && most < search.words.length ? `, with ${most} of the ${search.words.length} words` : "";
  byId("found").textContent = `${found.length} ${found.length === 1 ? "match" : "matches"}${partly}`;
  waitingHits = found;
  showMoreHits();
}

function hideToast() {
  byId("copied").textContent = "";
}

/** @param {string} command */
async function copy(command) {
  let shownFor = TOAST_MS;
  try {
    await navigator.clipboard.writeText(command);
    byId("copied").textContent = `Copied: ${command}`;
  } catch {
    // Without the clipboard, the command is selected for copying by hand.
    byId("copied").textContent = command;
    getSelection()?.selectAllChildren(byId("copied"));
    shownFor = SELECTED_TOAST_MS;
  }
  clearTimeout(toastTimer);
  toastTimer = setTimeout(hideToast, shownFor);
}

function refresh() {
  listHits();
  listSessions();
}

byId("filters").addEventListener("input", refresh);
byId("filters").addEventListener("submit", (event) => event.preventDefault());
byId("more-hits").addEventListener("click", () => showMoreHits()?.focus());
byId("more").addEventListener("click", () => {
  const firstNew = sessionLimit;
  sessionLimit += SESSIONS_A_STEP;
  listSessions()[firstNew]?.querySelector("summary")?.focus();
});
document.addEventListener("click", ({ target }) => {
  if (target instanceof HTMLElement && target.dataset.copy) copy(target.dataset.copy);
});
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && !(event.target instanceof HTMLInputElement)) {
    event.preventDefault();
    byId("search").focus();
  } else if (event.key === "Escape") {
    hideToast();
  }
});
// In one column the panels stand above the sessions, and would push them far down.
if (matchMedia("(width < 56rem)").matches) {
  for (const id of ["rules", "brief", "activity"]) document.getElementById(id)?.removeAttribute("open");
}
refresh();
