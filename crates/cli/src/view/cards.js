// Builds the cards of sessions and frames.

/**
 * @typedef {[id: string, kind: string, at: number, branch: ?string, origin: string, isHtml: boolean, body: string]} Row
 * @typedef {[at: number, event: string, label: string, text: string]} ToldLine
 * @typedef {{session: string, started: string, ended: string, branch: ?string, origin?: string, goal: ?string,
 *   outcome: ?string, unfinished: boolean, files: string[], failure: ?string}} Outline
 * @typedef {{outline: Outline, frames: Row[], told: ToldLine[]}} Session
 */

/** A longer frame starts folded. */
const FOLDED_CHARACTERS = 900;
const FOLDED_LINES = 16;
const CODE_KINDS = ["command", "failure", "edit", "fix"];
const ENTITIES = new Map([
  ["&lt;", "<"],
  ["&gt;", ">"],
  ["&quot;", '"'],
  ["&amp;", "&"],
]);

/**
 * Strings become text nodes, so stored markup stays text.
 * @param {string} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

/** @param {number | string} time */
export function when(time) {
  return new Date(time).toLocaleString("sv", { dateStyle: "short", timeStyle: "short" });
}

/** @param {...(string | false | null | undefined)} parts */
export function about(...parts) {
  return element("span", "about", parts.filter(Boolean).join(" · "));
}

/**
 * What the reader sees of a frame.
 * @param {Row} row
 */
export function textOf([, , , , , isHtml, body]) {
  if (!isHtml) return body;
  return body.replace(/<[^>]*>/g, "").replace(/&\w+;/g, (entity) => ENTITIES.get(entity) ?? entity);
}

/**
 * @param {string} label
 * @param {string} command
 */
function copyButton(label, command) {
  const button = element("button", "", label);
  button.dataset.copy = command;
  return button;
}

/**
 * @param {HTMLElement} card
 * @param {boolean} isExpanded
 */
export function expand(card, isExpanded) {
  const button = card.querySelector(".expand");
  if (!button) return;
  card.classList.toggle("folded", !isExpanded);
  button.textContent = isExpanded ? "Show less" : "Show all";
  button.ariaExpanded = String(isExpanded);
}

/** @param {Row} row */
function frameCard(row) {
  const [id, kind, at, , origin, isHtml, body] = row;
  const content = element("div", isHtml ? "body markdown" : "body");
  // The program rendered this itself, and left no raw HTML, link or image in it.
  if (isHtml) content.innerHTML = body;
  else content.append(body);
  content.classList.toggle("code", CODE_KINDS.includes(kind));
  const meta = element("div", "meta", about(kind, when(at), origin), copyButton("Copy forget", `hooks-codex forget ${id}`));
  const card = element("article", `frame ${kind}`, meta, content);
  card.id = `frame-${id}`;
  card.tabIndex = -1;
  const text = textOf(row);
  if (text.length > FOLDED_CHARACTERS || text.split("\n").length > FOLDED_LINES) {
    const button = element("button", "expand");
    button.addEventListener("click", () => expand(card, card.classList.contains("folded")));
    card.append(button);
    expand(card, false);
  }
  return card;
}

/** @param {ToldLine[]} told */
function toldPanel(told) {
  if (told.length === 0) return element("p", "quiet told", "There is no record that memory told this session anything.");
  const lines = told.map(([at, event, label, text]) => element("li", "", about(label, event, when(at)), element("p", "", text)));
  const summary = element("summary", "", `What memory told this session (${told.length})`);
  return element("details", "told", summary, element("ul", "", ...lines));
}

/** @param {Outline} outline */
function sessionActions({ session, origin }) {
  const actions = element("span", "actions");
  // An id that came through sync or an import could be anything, and must not become a command.
  if (/^\w[\w-]*$/.test(session)) {
    const resume = origin ? `hooks-codex handoff ${session}` : `codex resume ${session}`;
    actions.append(copyButton(origin ? "Copy handoff" : "Copy resume", resume));
    actions.append(copyButton("Copy why", `hooks-codex why --session ${session}`));
    actions.append(copyButton("Copy forget", `hooks-codex forget --session ${session}`));
  }
  return actions;
}

/**
 * Adds a session's frames to its card, unless they are there.
 * @param {HTMLElement} card
 * @param {Session} session
 */
export function fill(card, { outline, frames, told }) {
  if (card.children.length > 1) return;
  card.append(element("div", "meta", about(when(outline.ended), outline.branch), sessionActions(outline)), toldPanel(told));
  for (const row of frames) card.append(frameCard(row));
}

/** @param {Session} session */
export function sessionCard(session) {
  const { outline } = session;
  const label = about(when(outline.ended), outline.branch, outline.origin, outline.unfinished && "unfinished");
  const summary = element("summary", "", element("div", "meta", label, element("span", "id", outline.session)));
  const lines = {
    goal: outline.goal,
    quiet: outline.outcome,
    code: outline.files.join("  "),
    "code bad": outline.failure && `Still fails: ${outline.failure}`,
  };
  for (const [style, line] of Object.entries(lines)) {
    if (line) summary.append(element("p", style, line));
  }
  const card = /** @type {HTMLDetailsElement} */ (element("details", "session", summary));
  card.addEventListener("toggle", () => fill(card, session));
  return card;
}
