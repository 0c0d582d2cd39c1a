// Spans and counts.

// The server counts code points, and JavaScript counts an emoji twice.
export function spansIn(text) {
  const wide = Array.from(text.matchAll(/[\u{10000}-\u{10ffff}]/gu), (found, before) => found.index - before);
  function place(point) {
    let [low, high] = [0, wide.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      [low, high] = wide[middle] < point ? [middle + 1, high] : [low, middle];
    }
    return point + low;
  }
  return (span) => span.map(place);
}

// The text from `start` to `end`, where `wrap(parts, text)` makes each stretch that parts cover.
// Each part has a `span`, and they may overlap.
export function marked(text, parts, wrap, [start, end] = [0, text.length]) {
  const inner = parts.flatMap((part) => part.span).filter((edge) => start < edge && edge < end);
  const edges = [...new Set([start, ...inner, end])].sort((a, b) => a - b);
  return edges.slice(1).map((to, index) => {
    const from = edges[index];
    const covering = parts.filter(({ span }) => span[0] <= from && to <= span[1]);
    return covering.length ? wrap(covering, text.slice(from, to)) : text.slice(from, to);
  });
}

export const hasWord = (text) => /[\p{L}\p{N}]/u.test(text);

const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u;
const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });

export function countWords(text) {
  let count = 0;
  for (const [run] of text.matchAll(/\S{1,500}/g)) {
    count += UNSPACED.test(run) ? [...segmenter.segment(run)].filter((part) => part.isWordLike).length : hasWord(run);
  }
  return count;
}
