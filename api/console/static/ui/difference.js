// Shows what changed between two versions.

import { TYPES } from "../vocabulary.js";
import { dateTime, t } from "../words.js";
import { h } from "./dom.js";
import { facts, stored } from "./widgets.js";

const FIELDS = [
  [t("Type"), ({ type }) => TYPES[type]],
  [t("Key"), ({ key }) => key],
  [t("Name"), ({ name }) => name],
  [t("True since"), ({ occurred_at }) => occurred_at && dateTime(occurred_at)],
  [t("Expires"), ({ expires_at }) => expires_at && dateTime(expires_at)],
  [t("Attributes"), ({ attributes = {} }) => Object.keys(attributes).length > 0 && JSON.stringify(attributes)],
];
const MOST_PAIRS = 4_000_000; // of words to compare; past that, little more than a common start is found

/** Each part that differs between two versions of a memory or a document. */
export function changesBetween(older, newer) {
  const changed = FIELDS.map(([name, shown]) => [name, shown(older) || "", shown(newer) || ""])
    .filter(([, was, is]) => was !== is)
    .map(([name, was, is]) => [name, stored([was ? h("del", null, was) : "–", " → ", is ? h("ins", null, is) : "–"])]);
  return [
    older.content !== newer.content && h("blockquote", { tabindex: 0 }, difference(older.content, newer.content)),
    changed.length > 0 && facts(...changed),
  ];
}

/** The newer text, with the words that went struck through and those that came underlined. */
function difference(older, newer) {
  const runs = [];
  for (const [tag, word] of edits(words(older), words(newer))) {
    if (runs.at(-1)?.tag === tag) runs.at(-1).text += word;
    else runs.push({ tag, text: word });
  }
  return stored(runs.map(({ tag, text }) => h(tag, null, text)));
}

function words(text) {
  return Array.from(new Intl.Segmenter(undefined, { granularity: "word" }).segment(text), (each) => each.segment);
}

/** Each word with its tag, following the longest sequence that the two have in common. */
function* edits(from, to) {
  const width = to.length + 1;
  const common = new Uint16Array(from.length * to.length > MOST_PAIRS ? 0 : (from.length + 1) * width);
  const shared = (i, j) => common[i * width + j] ?? 0;
  for (let i = common.length ? from.length - 1 : -1; i >= 0; i--) {
    for (let j = to.length - 1; j >= 0; j--) {
      common[i * width + j] =
        from[i] === to[j] ? shared(i + 1, j + 1) + 1 : Math.max(shared(i + 1, j), shared(i, j + 1));
    }
  }
  for (let i = 0, j = 0; i < from.length || j < to.length;) {
    if (from[i] === to[j]) {
      yield ["span", to[j++]];
      i++;
    } else if (j === to.length || (i < from.length && shared(i + 1, j) >= shared(i, j + 1))) yield ["del", from[i++]];
    else yield ["ins", to[j++]];
  }
}
