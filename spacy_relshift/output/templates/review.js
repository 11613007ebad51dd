// The review page. Offsets count code points, as Python's do. Users' text only ever goes into text
// nodes.

const $ = (id) => document.getElementById(id);
const { sample, file, isRandom, labels, types, sentences } = JSON.parse($("data").textContent);

const PREFIX = `relshift-review:${sample}:`;
// "r" reverses and "x" removes.
const KEYS = "abcdefghijklmnopqstuvwyz1234567890";
const ENTITY_KEYS = [..."abcdefghijklmnopqrstuvwyz"];
const UNSPACED = ["Han", "Hiragana", "Katakana", "Thai", "Lao", "Khmer", "Myanmar"];
const NOT_UNSPACED = `(?![${UNSPACED.map((script) => `\\p{sc=${script}}`).join("")}])`;
// A word, white space, or one other character with all that joins it, as in an emoji.
const PIECE = new RegExp(
  `(?:${NOT_UNSPACED}[\\p{L}\\p{N}\\p{M}])+|\\s+|\\p{RI}{2}|.(?:[\\p{M}\\p{EMod}]|\\u200d.)*`,
  "gu",
);
const HUES = [210, 25, 140, 290, 50, 340, 180, 90, 255, 0];
const MANY_OPTIONS = 20;

const labelKeys = assignKeys(labels.map((label) => label.name));
// The commonest types get the best keys, and the colours that differ most.
const found = sentences.flatMap(({ record }) => record.entities.map((entity) => entity.label));
const countType = (type) => found.filter((other) => other === type).length;
const typeOrder = [...types].sort((a, b) => countType(b) - countType(a));
const typeKeys = assignKeys(typeOrder);

// By a sentence's index: { entities, relations, accepted, saved }, once someone has touched it.
const work = new Map();
const undone = [];
let current = 0;
// What is being changed: null, or a `kind` with its fields.
//   "relation": head, tail, and the index of one that exists.
//   "entity" and "type": index. The keys pick a second entity in the first, a type in the other.
//   "words": start, end.
let picked = null;
// What each key does, which the buttons on show declare.
let shortcuts = new Map();
// Where the mouse's button last went down.
let pressed = null;

// ---- The work, and where it is kept

function stateOf(index) {
  const { entities, relations } = sentences[index].record;
  return work.get(index) ?? { entities, relations, accepted: false, saved: true };
}

function isValid(state, index) {
  const isBelow = (number, limit) => Number.isInteger(number) && number >= 0 && number < limit;
  const size = [...sentences[index].record.text].length;
  const isEntity = (e) => isBelow(e?.end, size + 1) && isBelow(e.start, e.end);
  const isRelation = (r) => [r?.head, r?.tail].every((end) => isBelow(end, state.entities.length));
  const all = (list, test) =>
    Array.isArray(list) && list.every((item) => test(item) && typeof item.label === "string");
  return all(state?.entities, isEntity) && all(state.relations, isRelation);
}

// Each sentence has its own key, so two tabs don't overwrite each other's.
function keep(index, state) {
  if (state) work.set(index, state);
  else work.delete(index);
  try {
    if (state) localStorage.setItem(PREFIX + index, JSON.stringify(state));
    else localStorage.removeItem(PREFIX + index);
  } catch {
    $("unkept").hidden = false;
  }
}

function recall(index) {
  try {
    const state = parse(localStorage.getItem(PREFIX + index));
    if (isValid(state, index)) work.set(index, state);
    else work.delete(index);
  } catch {
    $("unkept").hidden = false;
  }
}

function parse(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

// Make one step that can be undone, of pairs of an index and a state.
function commit(states) {
  undone.push({ at: current, states: states.map(([index]) => [index, work.get(index)]) });
  for (const [index, state] of states) keep(index, state);
}

function edit(change, thenPicked = null) {
  const state = { ...structuredClone(stateOf(current)), saved: false };
  change(state);
  state.relations = [...new Map(state.relations.map((r) => [nameRelation(r), r])).values()];
  commit([[current, state]]);
  pick(thenPicked);
}

function nameRelation({ head, tail, label }) {
  return `${findLabel(label).symmetric ? [head, tail].sort() : [head, tail]} ${label}`;
}

function undo() {
  if (!undone.length) return;
  const { at, states } = undone.pop();
  for (const [index, state] of states) keep(index, state && { ...state, saved: false });
  go(at);
  say("Undone.");
}

function countUnsaved() {
  return [...work.values()].filter((state) => !state.saved).length;
}

function listAccepted() {
  return [...sentences.keys()].filter((index) => work.get(index)?.accepted);
}

function save() {
  pick(null);
  const accepted = listAccepted();
  if (!accepted.length) return say("There is nothing to save until you accept a sentence.");
  const lines = accepted.map((index) => {
    const { record } = sentences[index];
    const { entities, relations } = work.get(index);
    const named = entities.map((entity) => ({ ...entity, text: quote(entity, index) }));
    const meta = { ...record.meta, review: `${sample}:${index}` };
    return `${JSON.stringify({ ...record, entities: named, relations, meta })}\n`;
  });
  const href = URL.createObjectURL(new Blob(lines, { type: "application/jsonl" }));
  make("a", { href, download: file }).click();
  for (const index of accepted) keep(index, { ...work.get(index), saved: true });
  render();
  const rest = countUnsaved()
    ? " A sentence that you changed is left out until you accept it."
    : "";
  say(
    `Saved ${count(accepted.length)} to your downloads as ${file}, or with a number added.${rest}`,
  );
}

async function open(chosen) {
  const lines = (await chosen.text()).split("\n").map((line) => line.trim());
  const states = new Map();
  for (const [number, line] of lines.entries()) {
    if (!line) continue;
    const item = parse(line);
    const refuse = (why) => say(`${chosen.name} was not opened: line ${number + 1} ${why}.`);
    const [name, place] = String(item?.meta?.review).split(":");
    const index = Number(place);
    if (place === undefined) return refuse("was not saved by a review page");
    if (name !== sample) return refuse("is from another sample");
    if (!sentences[index] || item.text !== sentences[index].record.text || !isValid(item, index)) {
      return refuse("has been changed, and no longer fits its sentence");
    }
    const entities = item.entities.map(({ text: _, ...entity }) => entity);
    states.set(index, { entities, relations: item.relations, accepted: true, saved: true });
  }
  if (!states.size) return say(`${chosen.name} is empty.`);
  const show = ({ entities, relations }) => JSON.stringify([entities, relations]);
  const taken = [...states].filter(([index, state]) => {
    const own = stateOf(index);
    return own.saved || !own.accepted || show(own) === show(state);
  });
  commit(taken);
  go(findUnreviewed());
  const nKept = states.size - taken.length;
  const kept = nKept ? ` In ${count(nKept)}, your unsaved changes were kept instead.` : "";
  say(`Opened ${count(states.size)} from ${chosen.name}.${kept}`);
}

// ---- Moving about

function findUnreviewed() {
  const index = sentences.findIndex((_, i) => !work.get(i)?.accepted);
  return index < 0 ? sentences.length : index;
}

// The first sentences of a random sample are a random sample. Those that someone likes are not.
function findLimit() {
  return isRandom ? findUnreviewed() : Math.max(findUnreviewed(), sentences.length - 1);
}

function go(index) {
  current = Math.max(0, Math.min(index, findLimit()));
  scrollTo(0, 0);
  pick(null);
  if (isRandom && index > current && current < sentences.length) {
    say("Accept this sentence first: the sample is random only if none is passed over.");
  }
}

function accept() {
  if (picked) return pick(null);
  if (current === sentences.length) return save();
  const state = stateOf(current);
  if (!state.accepted) commit([[current, { ...state, accepted: true, saved: false }]]);
  go(current + 1 < sentences.length ? current + 1 : findUnreviewed());
}

function pick(what) {
  picked = what;
  say("");
  render();
  getSelection().removeAllRanges();
  // On a button, Enter would press it again.
  $("card").focus({ preventScroll: true });
  // Show all that Enter would accept, but don't move the sentence between two clicks on it.
  if (!picked || picked.kind === "relation") $("panel").scrollIntoView({ block: "nearest" });
  if (picked?.kind !== "relation") $("sentence").scrollIntoView({ block: "nearest" });
}

// ---- Changing a sentence

function pickEntity(index) {
  if (picked?.kind !== "entity") pick({ kind: "entity", index });
  else if (picked.index === index) pick({ kind: "type", index });
  else pick({ kind: "relation", head: picked.index, tail: index });
}

function removeEntity(index) {
  edit((state) => {
    const move = (end) => (end > index ? end - 1 : end);
    state.entities.splice(index, 1);
    state.relations = state.relations
      .filter(({ head, tail }) => head !== index && tail !== index)
      .map(({ head, tail, label }) => ({ head: move(head), tail: move(tail), label }));
  });
}

function reverseRelation(index) {
  edit(({ relations }) => {
    const { head, tail, label } = relations[index];
    relations[index] = { head: tail, tail: head, label };
  });
}

function removeRelation(index) {
  edit(({ relations }) => relations.splice(index, 1));
}

// Move the "start" or the "end" of what is picked by a word.
function moveEdge(edge, step) {
  const { start, end } = picked.kind === "words" ? picked : stateOf(current).entities[picked.index];
  const range = { start, end };
  range[edge] = findWord(edge, range[edge], step)?.[edge];
  if (!(range.start < range.end)) return;
  if (picked.kind === "words") pick({ ...picked, ...range });
  else edit(({ entities }) => Object.assign(entities[picked.index], range), picked);
}

function findWord(edge, from, step) {
  const words = cutPieces().filter((piece) => piece.isWord);
  return step > 0 ? words.find((w) => w[edge] > from) : words.findLast((w) => w[edge] < from);
}

function pickWord(from, step) {
  const word = findWord("start", from, step);
  if (word) pick({ kind: "words", start: word.start, end: word.end });
}

// A click picks an entity or a word, and a drag selects words.
function pickByMouse({ button: which, target }) {
  if (which || !$("sentence").contains(pressed) || pressed.closest("button")) return;
  const nodes = [...$("sentence").querySelectorAll(".piece")];
  const ends = [pressed, target].map((node) => nodes.indexOf(node)).filter((i) => i >= 0);
  const range = getSelection().isCollapsed ? null : getSelection().getRangeAt(0);
  const isHit = (_, i) => {
    if (!range) return Math.min(...ends) <= i && i <= Math.max(...ends);
    const text = nodes[i].firstChild;
    const endsBefore = range.endContainer === text && range.endOffset === 0;
    const startsAfter = range.startContainer === text && range.startOffset === text.length;
    return range.intersectsNode(text) && !endsBefore && !startsAfter;
  };
  const hit = cutPieces().filter(isHit);
  if (!range && hit.length === 1 && hit[0].inside.length) return pickEntity(hit[0].inside[0]);
  const words = hit.filter((piece) => piece.isWord);
  if (!words.length) return;
  const [start, end] = [words[0].start, words.at(-1).end];
  const same = stateOf(current).entities.findIndex((e) => e.start === start && e.end === end);
  pick(same < 0 ? { kind: "words", start, end } : { kind: "type", index: same });
}

// ---- Reading a sentence and its labels

// Cut the text at each word's, entity's and marker's edge. `inside` lists the shortest entity first.
function cutPieces() {
  const { record, markup } = sentences[current];
  const { entities } = stateOf(current);
  const characters = [...record.text];
  const cuts = [0];
  for (const [piece] of record.text.matchAll(PIECE)) cuts.push(cuts.at(-1) + [...piece].length);
  const others = [...markup.flat(), ...entities.flatMap((entity) => [entity.start, entity.end])];
  const edges = [...new Set([...cuts, ...others])].sort((a, b) => a - b);
  const size = (index) => entities[index].end - entities[index].start;
  const shortestFirst = [...entities.keys()].sort((a, b) => size(a) - size(b));
  return edges.slice(1).map((end, i) => {
    const start = edges[i];
    const text = characters.slice(start, end).join("");
    const isMarkup = markup.some(([first, stop]) => first <= start && end <= stop);
    const inside = shortestFirst.filter(
      (k) => entities[k].start <= start && end <= entities[k].end,
    );
    return { start, end, text, inside, isMarkup, isWord: !isMarkup && text.trim() !== "" };
  });
}

function quote({ start, end }, index = current) {
  return [...sentences[index].record.text].slice(start, end).join("");
}

function findLabel(name) {
  return labels.find((label) => label.name === name) ?? { name, says: [] };
}

function fits(label, head, tail) {
  const { entities } = stateOf(current);
  const allows = (given, index) => !given.length || given.includes(entities[index].label);
  return allows(label.head, head) && allows(label.tail, tail);
}

function fillIn(sentence, names) {
  return sentence.replace(/\{\s*(head|tail)\s*\}/gi, (_, slot) => names[slot.toLowerCase()]);
}

function spellOut(label, head, tail) {
  const { entities } = stateOf(current);
  return fillIn(label.says[0] ?? "", { head: quote(entities[head]), tail: quote(entities[tail]) });
}

// Give each name its first letter if it can, or else another of its own, or else any key.
function assignKeys(names) {
  const keys = new Map();
  const free = new Set(KEYS);
  const wishes = [
    (n) => n[0],
    (n) => n.split(/[\W_]/).map((word) => word[0]),
    (n) => n,
    () => KEYS,
  ];
  for (const wish of wishes) {
    for (const name of names.filter((other) => other && !keys.has(other))) {
      const key = [...wish(name.toLowerCase())].find((letter) => free.has(letter));
      if (free.delete(key)) keys.set(name, key);
    }
  }
  return keys;
}

// ---- Drawing

function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

function button(className, key, onclick, ...children) {
  if (key) shortcuts.set(key, onclick);
  return make("button", { type: "button", className, onclick }, key && kbd(key), ...children);
}

function kbd(key) {
  return make("kbd", {}, key);
}

function note(text) {
  return text && make("span", { className: "note", dir: "auto" }, text);
}

function tint(node, type) {
  node.style.setProperty("--hue", HUES[Math.max(typeOrder.indexOf(type), 0) % HUES.length]);
  return node;
}

function say(text) {
  $("message").textContent = text;
}

function count(number) {
  return `${number.toLocaleString("en")} sentence${number === 1 ? "" : "s"}`;
}

function render() {
  shortcuts = new Map();
  const isFinished = current === sentences.length;
  const nAccepted = listAccepted().length;
  const nUnsaved = countUnsaved();
  Object.assign($("bar"), { max: sentences.length, value: nAccepted });
  $("count").textContent = `${nAccepted} of ${sentences.length} reviewed`;
  $("unsaved").textContent = nUnsaved ? `${nUnsaved} unsaved` : "";
  $("undo").disabled = !undone.length;
  $("back").disabled = !current;
  $("next").disabled = current >= findLimit();
  $("verb").textContent = isFinished ? "Save" : picked ? "Done" : "Accept";
  $("accept").disabled = picked?.kind === "relation" || picked?.kind === "words";
  $("work").hidden = isFinished;
  $("finished").hidden = !isFinished;
  if (isFinished) return;
  const { record, neighbours } = sentences[current];
  $("number").value = current + 1;
  $("source").textContent = `id ${record.id}`;
  $("accepted").hidden = !stateOf(current).accepted;
  [$("before").textContent, $("after").textContent] = neighbours;
  $("sentence").replaceChildren(...drawSentence());
  highlight([]);
  const draw = { relation: drawLabels, entity: drawEntity, type: drawEntity, words: drawWords };
  $("panel").replaceChildren(...(draw[picked?.kind] ?? drawRelations)().filter(Boolean));
}

function drawSentence() {
  const { entities } = stateOf(current);
  const hasKeys = !picked || picked.kind === "entity";
  return cutPieces().map(({ start, end, text, inside, isMarkup }) => {
    const piece = make("span", { className: "piece" }, text);
    piece.classList.toggle("markup", isMarkup);
    piece.classList.toggle("marked", inside.length > 0);
    piece.classList.toggle("nested", inside.length > 1);
    piece.classList.toggle("selected", picked?.start <= start && end <= picked?.end);
    piece.dataset.entities = inside.join(" ");
    const tags = inside
      .filter((index) => entities[index].end === end)
      .map((index) => {
        const { label } = entities[index];
        const tag = button("tag", hasKeys && ENTITY_KEYS[index], () => pickEntity(index));
        if (!hasKeys && ENTITY_KEYS[index]) tag.append(kbd(ENTITY_KEYS[index]));
        tag.append(label);
        tag.ariaLabel = `${quote(entities[index])}, ${label}`;
        tag.dataset.entities = index;
        return tint(tag, label);
      });
    if (inside.length) tint(piece, entities[inside[0]].label);
    return tags.length ? make("span", { className: "unbroken" }, piece, ...tags) : piece;
  });
}

// Make some entities stand out in the sentence: these, or else those that are picked.
function highlight(indices) {
  const own = picked?.kind === "relation" ? [picked.head, picked.tail] : [picked?.index];
  const lit = (indices.length ? indices : own).map(String);
  for (const node of $("sentence").querySelectorAll(".piece, .tag")) {
    node.classList.toggle(
      "lit",
      node.dataset.entities.split(" ").some((i) => lit.includes(i)),
    );
  }
}

function drawName(index) {
  const entity = stateOf(current).entities[index];
  const text = quote(entity);
  const known = entity.kb_id?.match(/^unlinked:(.*)/s)?.[1];
  const twins = stateOf(current).entities.filter((other) => quote(other) === text);
  const hint = [twins.length > 1 && ENTITY_KEYS[index], known !== text && known].filter(Boolean);
  const name = make("bdi", { className: "name" }, text, note(hint.join(", ")));
  return tint(name, entity.label);
}

function drawRelations() {
  const rows = stateOf(current).relations.map(({ head, tail, label: name }, index) => {
    const label = findLabel(name);
    const relabel = () => pick({ kind: "relation", head, tail, index });
    const key = index < 9 && String(index + 1);
    const arrow = label.symmetric ? "↔" : "→";
    const statement = button("statement", key, relabel, drawName(head));
    statement.append(
      make("b", {}, `${name} ${arrow}`),
      drawName(tail),
      note(spellOut(label, head, tail)),
    );
    const row = make(
      "li",
      {},
      statement,
      !label.symmetric && button("quiet", null, () => reverseRelation(index), "Reverse"),
      button("quiet", null, () => removeRelation(index), "Remove"),
    );
    for (const type of ["pointerenter", "focusin"]) {
      row.addEventListener(type, () => highlight([head, tail]));
    }
    for (const type of ["pointerleave", "focusout"])
      row.addEventListener(type, () => highlight([]));
    return row;
  });
  shortcuts.set("Space", () => pickWord(-1, 1));
  const advice =
    "Accept if this is all that the sentence states. Or click a relation to change it, " +
    "click two entities to relate them, or select words to make an entity.";
  return [
    rows.length ? make("ol", {}, ...rows) : make("p", { className: "none" }, "No relations"),
    note(advice),
  ];
}

function drawLabels() {
  const { head, tail, index } = picked;
  const options = labels.map((label) => {
    const isTurned = !fits(label, head, tail) && fits(label, tail, head);
    const ends = isTurned ? { head: tail, tail: head } : { head, tail };
    const choose = () =>
      edit(({ relations }) => {
        relations[index ?? relations.length] = { ...ends, label: label.name };
      });
    const says = note(spellOut(label, ends.head, ends.tail));
    const option = button(
      "option",
      labelKeys.get(label.name),
      choose,
      make("b", {}, label.name),
      says,
    );
    option.classList.toggle("unfit", !fits(label, ends.head, ends.tail));
    option.ariaCurrent = stateOf(current).relations[index]?.label === label.name;
    return option;
  });
  options.sort((a, b) => a.matches(".unfit") - b.matches(".unfit"));
  const isNew = index === undefined;
  const reverse = () =>
    isNew ? pick({ ...picked, head: tail, tail: head }) : reverseRelation(index);
  return [
    make("h2", {}, drawName(head), " → ", drawName(tail)),
    drawTools(
      button("", "r", reverse, "Reverse"),
      !isNew && button("", "x", () => removeRelation(index), "Remove"),
    ),
    ...drawOptions(options, "label"),
  ];
}

function drawEntity() {
  const { kind, index } = picked;
  const isTyping = kind === "type";
  const retype = (label) => edit(({ entities }) => Object.assign(entities[index], { label }));
  const advice = isTyping
    ? "Choose its type."
    : "Pick a second entity to relate it to, or change it.";
  return [
    make("h2", {}, drawName(index), note(advice)),
    drawTools(
      !isTyping && button("", "Space", () => pickEntity(index), "Type"),
      ...drawEdges("← →"),
      button("", "x", () => removeEntity(index), "Remove"),
    ),
    ...drawTypes(retype, isTyping, stateOf(current).entities[index].label),
  ];
}

function drawWords() {
  const { start, end } = picked;
  const overlapping = [...stateOf(current).entities.entries()].filter(
    ([, entity]) => entity.start < end && start < entity.end,
  );
  const moves = overlapping.map(([index], i) => {
    const move = () => edit(({ entities }) => Object.assign(entities[index], { start, end }));
    return button("", !i && "Enter", move, "Make these the edges of", drawName(index));
  });
  const add = (label) => edit(({ entities }) => entities.push({ start, end, label }));
  return [
    make(
      "h2",
      {},
      make("bdi", {}, quote(picked)),
      note("Choose a type to add it. ← → pick another word."),
    ),
    drawTools(...moves, ...drawEdges()),
    ...drawTypes(add, true),
  ];
}

function drawEdges(startKeys) {
  return Object.entries({ start: startKeys, end: "Shift ← →" }).map(([edge, keys]) => {
    const steps = Object.entries({ back: -1, on: 1 }).map(([way, step]) => {
      const node = button("step", null, () => moveEdge(edge, step), step < 0 ? "‹" : "›");
      return Object.assign(node, { ariaLabel: `Move the ${edge} ${way}` });
    });
    return make("span", { className: "edge" }, keys && kbd(keys), edge, ...steps);
  });
}

function drawTypes(choose, hasKeys, own) {
  const options = types.map((type) => {
    const option = button("option type", hasKeys && typeKeys.get(type), () => choose(type), type);
    return Object.assign(tint(option, type), { ariaCurrent: type === own });
  });
  return drawOptions(options, "type");
}

function drawTools(...tools) {
  const cancel = button("", "Esc", () => pick(null), "Close");
  return make("div", { className: "buttons" }, ...tools, cancel);
}

function drawOptions(options, noun) {
  const list = make("div", { className: `options ${noun}s` }, ...options);
  if (options.length <= MANY_OPTIONS) return [list];
  const search = make("input", { type: "search", placeholder: `Find a ${noun}: press /` });
  search.ariaLabel = `Find a ${noun}`;
  search.oninput = () => {
    for (const option of options) {
      const text = [...option.childNodes]
        .filter((n) => n.nodeName !== "KBD")
        .map((n) => n.textContent);
      option.hidden = !text.join(" ").toLowerCase().includes(search.value.toLowerCase());
    }
  };
  shortcuts.set("/", () => search.focus());
  return [search, list];
}

function drawLegend() {
  return labels.map(({ name, says, unless, head, tail, symmetric }) => {
    const lines = [...says, ...unless.map((sentence) => `Unless: ${sentence}`)];
    const meaning = lines.map((line) => fillIn(line, { head: "A", tail: "B" })).join(" ");
    const ends = [head, tail].map((given) => given.join(", ") || "any");
    const isBound = symmetric || head.length > 0 || tail.length > 0;
    const bounds = isBound && make("small", {}, ends.join(symmetric ? " ↔ " : " → "));
    const key = labelKeys.get(name);
    return make("li", {}, key && kbd(key), make("b", {}, name), note(meaning), " ", bounds);
  });
}

// ---- The keyboard

function nameKey(event) {
  const names = { " ": "Space", Escape: "Esc", Delete: "x", Backspace: "x" };
  if (event.key.length > 1 || event.key === " ") return names[event.key] ?? event.key;
  // A keyboard for another script has its keys in the same places.
  return (event.key > "~" ? event.code.replace(/^Key|^Digit/, "") : event.key).toLowerCase();
}

function moveFocus(step) {
  const buttons = [...$("card").querySelectorAll(picked ? ".option" : ".statement, .tag")];
  const shown = buttons.filter((node) => !node.hidden);
  const place = shown.indexOf(document.activeElement);
  shown.at(place < 0 ? Math.min(step, 0) : (place + step) % shown.length)?.focus();
}

function moveSideways(step, withShift) {
  if (!picked) go(current + step);
  else if (picked.kind === "relation") moveFocus(step);
  else if (picked.kind === "words" && !withShift) pickWord(picked.start, step);
  else moveEdge(withShift ? "end" : "start", step);
}

function findAction(event) {
  const key = nameKey(event);
  const { target } = event;
  if (event.altKey) return null;
  if (event.ctrlKey || event.metaKey) {
    return !event.shiftKey && { z: undo, s: save, o: () => $("file").click() }[key];
  }
  if (target === $("number")) return null;
  const step = { ArrowUp: -1, ArrowDown: 1 }[key];
  if (step) return () => moveFocus(step);
  if (target.matches("input") && key !== "Esc") {
    return key === "Enter" && (() => $("panel").querySelector(".option:not([hidden])")?.click());
  }
  if (target.matches("button") && (key === "Enter" || key === "Space")) return null;
  // A key that is held down must not accept what nobody has read.
  if (event.repeat && !key.startsWith("Arrow")) return null;
  return (
    shortcuts.get(key) ??
    {
      Enter: () => $("accept").click(),
      ArrowLeft: () => moveSideways(-1, event.shiftKey),
      ArrowRight: () => moveSideways(1, event.shiftKey),
      Home: () => go(0),
      End: () => go(findUnreviewed()),
    }[key]
  );
}

// ---- The start

addEventListener("keydown", (event) => {
  const action = findAction(event);
  if (!action) return;
  event.preventDefault();
  action();
});
addEventListener("mousedown", (event) => {
  pressed = event.target;
});
addEventListener("mouseup", pickByMouse);
addEventListener("beforeunload", (event) => {
  if (countUnsaved()) event.preventDefault();
});
// Another tab has changed a sentence, which an older step of this one must not undo.
addEventListener("storage", ({ key }) => {
  if (!key?.startsWith(PREFIX)) return;
  const index = Number(key.slice(PREFIX.length));
  recall(index);
  undone.length = 0;
  if (index === current) picked = null;
  current = Math.min(current, findLimit());
  render();
});
$("accept").onclick = accept;
$("undo").onclick = undo;
$("save").onclick = save;
$("back").onclick = () => go(current - 1);
$("next").onclick = () => go(current + 1);
$("number").onchange = () => go(Math.trunc($("number").value || current + 1) - 1);
$("open").onclick = () => $("file").click();
$("file").onchange = async () => {
  $("card").focus({ preventScroll: true });
  await Promise.all([...$("file").files].map(open));
  $("file").value = "";
};

$("labels").append(...drawLegend());
for (const index of sentences.keys()) recall(index);
go(findUnreviewed());
if (countUnsaved()) say("This browser has kept your work, but some of it is not in a file yet.");
