/**
 * @typedef {[id: string, kind: string, at: number, text: string, origin: string]} Row
 * @typedef {{session: string, ended: string, branch: ?string, goal: ?string, outcome: ?string,
 *   unfinished: boolean, files: string[], failure: ?string}} Outline
 * @typedef {{outline: Outline, frames: Row[]}} Session
 */

const PAGE_SIZE = 50;

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const search = /** @type {HTMLInputElement} */ (byId("search"));

/** @type {Session[]} */
const sessions = JSON.parse(byId("data").textContent ?? "[]");
const rows = sessions.flatMap((session) => session.frames).sort((a, b) => b[2] - a[2]);
const lowerTexts = rows.map((row) => row[3].toLowerCase());

/**
 * Strings become text nodes, so stored markup stays text.
 * @param {string} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

/** @param {number | string} time */
function when(time) {
  return new Date(time).toLocaleString("sv", { dateStyle: "short", timeStyle: "short" });
}

/**
 * @param {string} text
 * @param {string[]} words
 */
function highlighted(text, words) {
  if (words.length === 0) return [text];
  const escaped = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const parts = text.split(new RegExp(`(${escaped.join("|")})`, "i"), 400);
  const rest = text.slice(parts.join("").length);
  return [...parts.map((part, index) => (index % 2 ? element("mark", "", part) : part)), rest];
}

/**
 * @param {Row} row
 * @param {string[]} words
 */
function frameCard([id, kind, at, text, origin], words) {
  const forget = element("button", "", "Copy forget");
  forget.dataset.forget = id;
  const label = [kind, when(at), origin].filter(Boolean).join(" · ");
  const style = ["command", "failure", "edit", "fix"].includes(kind) ? "code" : "";
  const body = element("p", style, ...highlighted(text, words));
  return element("div", "frame", element("div", "meta", label, forget), body);
}

/** @param {Session} session */
function sessionCard({ outline, frames }) {
  const label = [when(outline.ended), outline.branch, outline.unfinished && "unfinished"];
  const summary = element("summary", "", element("div", "meta", label.filter(Boolean).join(" · ")));
  const lines = {
    goal: outline.goal,
    quiet: outline.outcome,
    code: outline.files.join("  "),
    "code bad": outline.failure && `Still fails: ${outline.failure}`,
  };
  for (const [style, line] of Object.entries(lines)) {
    if (line) summary.append(element("p", style, line));
  }
  const card = element("details", "", summary);
  const fill = () => {
    for (const row of frames) card.append(frameCard(row, []));
  };
  card.addEventListener("toggle", fill, { once: true });
  return card;
}

/**
 * The cards that are not on the page yet. Each is built when its turn comes.
 * @type {(() => HTMLElement)[]}
 */
let waiting = [];

function showMore() {
  byId("list").append(...waiting.splice(0, PAGE_SIZE).map((build) => build()));
  byId("more").hidden = waiting.length === 0;
}

function render() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  if (words.length === 0) {
    waiting = sessions.map((session) => () => sessionCard(session));
    byId("found").textContent = sessions.length ? "Sessions" : "No sessions yet";
  } else {
    const found = rows.filter((_, index) => words.every((word) => lowerTexts[index].includes(word)));
    waiting = found.map((row) => () => frameCard(row, words));
    byId("found").textContent = `${found.length} matching ${found.length === 1 ? "frame" : "frames"}`;
  }
  byId("list").replaceChildren();
  showMore();
}

/** @param {string} id */
async function copyForget(id) {
  const command = `hooks-codex forget ${id}`;
  byId("copied").textContent = command;
  try {
    await navigator.clipboard.writeText(command);
    byId("copied").textContent = `Copied: ${command}`;
  } catch {
    // Without the clipboard, the command is selected for copying by hand.
    getSelection()?.selectAllChildren(byId("copied"));
  }
}

search.addEventListener("input", render);
byId("more").addEventListener("click", showMore);
document.addEventListener("click", ({ target }) => {
  if (target instanceof HTMLElement && target.dataset.forget) copyForget(target.dataset.forget);
});
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== search) {
    event.preventDefault();
    search.focus();
  } else if (event.key === "Escape") {
    byId("copied").textContent = "";
  }
});
render();
