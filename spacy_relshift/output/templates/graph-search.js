// Finding an entity by what someone types.

// Unicode doesn't take these apart into a plain letter and a mark.
const PLAIN = new Map(
  "ł:l ø:o đ:d ð:d ħ:h ı:i ß:ss æ:ae œ:oe þ:th ς:σ".split(" ").map((pair) => pair.split(":")),
);

// Drop letter case, accents and punctuation. A dash or an underscore parts words.
function fold(text) {
  return text
    .replaceAll("´", "")
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\p{Pd}_\s]+/gu, " ")
    .replace(/[\p{M}\p{P}`ʻʼ]/gu, "")
    .replace(/\P{ASCII}/gu, (letter) => PLAIN.get(letter) ?? letter)
    .replace(/(?<=(?:^| )\p{L}) (?=\p{L}(?: |$))/gu, "")
    .trim();
}

// Each match has a node and the name that was found. Whole names come first, then names that start
// with the words, then the best connected.
// biome-ignore lint/correctness/noUnusedVariables: graph.js calls it.
function findEntities(nodes, typed) {
  const query = fold(typed);
  const words = query.split(" ");
  const rank = (name) => {
    const isFound = words.every((word) => name.includes(word));
    return isFound ? 1 + name.startsWith(query) + (name === query) : 0;
  };
  const found = [];
  for (const node of query ? nodes : []) {
    node.names ??= [node.name, ...node.aliases, ...node.synonyms, node.kbId, node.key];
    node.folded ??= node.names.map(fold);
    // Without its colon, "son" would find every "PERSON:…".
    const ranks = (typed.includes(":") ? node.folded : node.folded.slice(0, -1)).map(rank);
    const best = ranks.reduce((a, b) => Math.max(a, b));
    if (best) found.push({ node, best, name: node.names[ranks.indexOf(best)] });
  }
  return found.sort((a, b) => b.best - a.best || b.node.edges.length - a.node.edges.length);
}
