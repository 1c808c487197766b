// Finds and marks the words of a search. The forms of a word come from the program's own stemmer.

/**
 * @typedef {{forms: Record<string, string[]>, stop: string[]}} Words
 * @typedef {{words: RegExp[], phrases: string[]}} Search
 */

/** A shorter word would match inside too many others. */
const SHORTEST_PART = 4;
const MARK_LIMIT = 200;
/** What a typed word may add to its stem, once a last "i" or "e" of that is gone. */
const ENDING = /^(.?(ed|ing|er|ers)|[eiy]?(s|es|ed|ing|ly)?|at(e|es|ed|ing|ion|ions)|e?ments?|ions?)$/;

/**
 * Text in lower case and without accents.
 * @param {string} text
 */
export function folded(text) {
  return text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .toLowerCase();
}

/**
 * A typed word, and the stored words that have its stem.
 * @param {string} typed
 * @param {Words} words
 */
function formsOf(typed, words) {
  const groups = Object.entries(words.forms);
  const stored = groups.find(([, forms]) => forms.includes(typed) || forms.includes(typed.replace(/s$/, "")));
  if (stored) return [typed, ...stored[1]];
  const american = typed.replace(/(?<=.{5})is(?=e|ing|ation)/, "iz");
  const hasStem = (/** @type {string} */ stem) => {
    const root = stem.length > 3 ? stem.replace(/[ie]$/, "") : stem;
    const rest = american.slice(root.length).replace(/^iz/, "");
    return root.length >= 3 && american.startsWith(root) && ENDING.test(rest);
  };
  return [typed, ...groups.filter(([stem]) => hasStem(stem)).flatMap(([, forms]) => forms)];
}

/**
 * Chinese and Japanese have no spaces, so a run of their characters is searched as its pairs.
 * @param {string} word
 */
function withoutRuns(word) {
  if (word.length < 3 || !/^[\u3040-\u9fff]+$/.test(word)) return [word];
  return Array.from(word.slice(1), (_, index) => word.slice(index, index + 2));
}

/** @param {string[]} forms */
function pattern(forms) {
  const longestFirst = [...forms].sort((a, b) => b.length - a.length);
  const alternatives = longestFirst.map((form) => {
    const isShort = form.length < SHORTEST_PART && /^[a-z]+$/.test(form);
    return isShort ? `(?<![a-z])${form}(?![a-z])` : form;
  });
  return new RegExp(alternatives.join("|"), "g");
}

/**
 * @param {string} typed
 * @param {Words} words
 * @returns {Search}
 */
export function parseSearch(typed, words) {
  const text = folded(typed);
  const all = [...new Set((text.match(/[\p{L}\p{N}\p{M}]+/gu) ?? []).flatMap(withoutRuns))];
  const telling = all.filter((word) => !words.stop.includes(word));
  const quoted = [...text.matchAll(/["“]([^"”]+)["”]/g)].map((match) => match[1].trim());
  return {
    words: (telling.length > 0 ? telling : all).map((word) => pattern(formsOf(word, words))),
    phrases: quoted.length > 0 ? quoted : [text.trim()],
  };
}

/**
 * The items that have the most of the words. Those that have them as a phrase come first.
 * @template {{folded: string}} Item
 * @param {Item[]} items
 * @param {Search} search
 */
export function bestMatches(items, search) {
  const counts = items.map((item) => search.words.filter((word) => item.folded.search(word) >= 0).length);
  const most = counts.reduce((a, b) => Math.max(a, b), 0);
  const found = items.filter((_, index) => most > 0 && counts[index] === most);
  const hasPhrases = (/** @type {Item} */ item) => search.phrases.every((phrase) => item.folded.includes(phrase));
  return { found: [...found.filter(hasPhrases), ...found.filter((item) => !hasPhrases(item))], most };
}

/**
 * Where the words stand in a text, in order and without overlaps.
 * @param {string} text
 * @param {Search} search
 */
export function placesIn(text, search) {
  // Folding changes lengths, so each folded character remembers where it came from.
  let plain = "";
  const origins = [];
  let at = 0;
  for (const character of text) {
    plain += character < "\x80" ? character.toLowerCase() : folded(character);
    while (origins.length < plain.length) origins.push(at);
    at += character.length;
  }
  origins.push(at);
  const matches = search.words.flatMap((word) => [...plain.matchAll(word)].slice(0, MARK_LIMIT));
  const places = [];
  let done = 0;
  for (const match of matches.sort((a, b) => a.index - b.index)) {
    if (match.index < done) continue;
    done = match.index + match[0].length;
    places.push({ start: origins[match.index], end: origins[done] });
  }
  return places;
}

/**
 * Marks the words in an element, in place of any earlier marks.
 * @param {HTMLElement} node
 * @param {Search} search
 */
export function mark(node, search) {
  for (const old of Array.from(node.querySelectorAll("mark"))) old.replaceWith(old.textContent ?? "");
  node.normalize();
  const walker = document.createTreeWalker(node, NodeFilter.SHOW_TEXT);
  const texts = [];
  while (walker.nextNode()) texts.push(/** @type {Text} */ (walker.currentNode));
  for (const text of texts) {
    for (const { start, end } of placesIn(text.data, search).reverse()) {
      const range = new Range();
      range.setStart(text, start);
      range.setEnd(text, end);
      range.surroundContents(document.createElement("mark"));
    }
  }
}
