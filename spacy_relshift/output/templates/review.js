// The review page. Offsets count code points, as Python's do. Users' text only ever goes into text
// nodes.

const $ = (id) => document.getElementById(id);
const { file, labels, types, sentences, draws } = JSON.parse($("data").textContent);

// Chromium gives all files one store, so each page keeps its work under its own address.
const STORE = "relshift-answer:";
const PREFIX = `${STORE}${location.pathname}#`;
const places = new Map(sentences.map(({ key }, index) => [key, index]));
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
// In pixels, below the last relation.
const MARGIN = 12;

const labelKeys = assignKeys(labels.map((label) => label.name));
// The commonest types get the best keys, and the colours that differ most.
const found = sentences.flatMap(({ record }) => record.entities.map((entity) => entity.label));
const countType = (type) => found.filter((other) => other === type).length;
const typeOrder = [...types].sort((a, b) => countType(b) - countType(a));
const typeKeys = assignKeys(typeOrder);

// By a sentence's index: { entities, relations, accepted, saved, time }, once someone has touched
// it. `saved` means only that a download has held it: a page can't tell whether that arrived.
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

// Each sentence has its own key, so two tabs don't overwrite each other's. Its record is kept too,
// for when another sample is drawn over this page.
function keep(index, state) {
  const { key, record } = sentences[index];
  if (state) work.set(index, state);
  else work.delete(index);
  withStorage((storage) => {
    if (state) storage.setItem(PREFIX + key, JSON.stringify({ ...state, record }));
    else storage.removeItem(PREFIX + key);
  });
}

function recall(index) {
  withStorage((storage) => {
    const state = parse(storage.getItem(PREFIX + sentences[index].key));
    if (isValid(state, index)) work.set(index, state);
    else work.delete(index);
  });
}

function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    $("unkept").hidden = false;
  }
}

// Offer the work that no page may show any more: this one was drawn anew, or has been moved.
function offerStranded(storage) {
  const stored = Object.keys(storage)
    .filter((name) => name.startsWith(STORE))
    .map((name) => {
      const [address, key] = name.slice(STORE.length).split("#");
      return { name, address, key, index: places.get(key), state: parse(storage.getItem(name)) };
    })
    .filter(({ state }) => state?.accepted && state.record);
  const offer = (text, verb, act) => {
    const onclick = () => {
      $("offer").hidden = true;
      $("card").focus({ preventScroll: true });
      act();
    };
    $("offer").replaceChildren(`${text} `, make("button", { type: "button", onclick }, verb));
    $("offer").hidden = false;
  };
  const gone = stored.filter(
    ({ name, index, state }) => name.startsWith(PREFIX) && index === undefined && !state.rescued,
  );
  const others = stored.filter(({ index, state }) => index !== undefined && isValid(state, index));
  if (gone.length) {
    const text = `This page lacks ${count(gone.length)} that you accepted on an earlier one.`;
    offer(text, "Download that work", () => {
      const lines = gone.map(({ key, state }, n) => toLine(state.record, state, `${key}:${n}`));
      download(lines, `earlier-${file}`);
      for (const { name, state } of gone) {
        withStorage(() => storage.setItem(name, JSON.stringify({ ...state, rescued: true })));
      }
    });
  } else if (others.length && !work.size) {
    const { address } = others.reduce((a, b) => (a.state.time > b.state.time ? a : b));
    const own = others.filter((other) => other.address === address);
    const source = address.replaceAll("%20", " ");
    offer(`In ${source}, you accepted ${count(own.length)} of this page.`, "Copy that work", () =>
      take(new Map(own.map(({ index, state }) => [index, state])), source),
    );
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

function touch(state) {
  return { ...state, saved: false, time: new Date().toISOString() };
}

function edit(change, thenPicked = null) {
  const state = touch(structuredClone(stateOf(current)));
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
  for (const [index, state] of states) keep(index, state && touch(state));
  go(at);
  say("Undone.");
}

function countUnsaved() {
  return [...work.values()].filter((state) => !state.saved).length;
}

function listAccepted() {
  return [...sentences.keys()].filter((index) => work.get(index)?.accepted);
}

function toLine(record, { entities, relations, time }, review) {
  const characters = [...record.text];
  const named = entities.map((e) => ({ ...e, text: characters.slice(e.start, e.end).join("") }));
  const meta = { ...record.meta, review, reviewed: time };
  return `${JSON.stringify({ ...record, entities: named, relations, meta })}\n`;
}

function download(lines, name, advice = "") {
  const href = URL.createObjectURL(new Blob(lines, { type: "application/jsonl" }));
  make("a", { href, download: name }).click();
  say(`Asked the browser to download ${name}. Check that it is in your downloads.${advice}`);
}

function save() {
  pick(null);
  const accepted = listAccepted();
  if (!accepted.length) return say("There is nothing to save until you accept a sentence.");
  const [limit, written] = [findUnreviewed(), new Set()];
  let isBeyond = false;
  const lines = draws.flatMap(({ index, id, meta }, number) => {
    const [{ key, record }, state] = [sentences[index], stateOf(index)];
    isBeyond ||= index === limit;
    // Repeats from beyond the part that is done would make their sentence seem too common.
    if (!state.accepted || (isBeyond && written.has(index))) return [];
    written.add(index);
    // So would an answer from a sample that was not random, unless it says so.
    const sampling = (isBeyond && state.sampling) || meta.sampling;
    return [toLine({ ...record, id, meta: { ...meta, sampling } }, state, `${key}:${number}`)];
  });
  for (const index of accepted) keep(index, { ...work.get(index), saved: true });
  render();
  const rest = " A sentence that you changed is left out until you accept it.";
  download(lines, file, countUnsaved() ? rest : "");
}

function isSame(...states) {
  const [first, second] = states.map(({ entities, relations }) => {
    const names = entities.map(({ start, end, label }) => `${start} ${end} ${label}`);
    const links = relations.map(({ head, tail, label }) => [names[head], names[tail], label]);
    return JSON.stringify([names.sort(), links.sort()]);
  });
  return first === second;
}

async function open(chosen) {
  const lines = (await chosen.text()).split("\n").map((line) => line.trim());
  const byText = new Map(sentences.map(({ record }, index) => [record.text, index]));
  const [states, absent] = [new Map(), new Set()];
  for (const [number, line] of lines.entries()) {
    if (!line) continue;
    const item = parse(line);
    const refuse = (why) => say(`${chosen.name} was not opened: line ${number + 1} ${why}.`);
    if (typeof item?.meta?.review !== "string") return refuse("was not saved by a review page");
    const index = byText.get(item.text);
    if (index === undefined) {
      absent.add(item.text);
      continue;
    }
    if (!isValid(item, index)) return refuse("has been changed, and no longer fits its sentence");
    const { review, reviewed: time = "", sampling } = item.meta;
    // Earlier releases saved no time, and a key that doesn't tell which labels were on offer.
    const accepted = time
      ? review.startsWith(sentences[index].key)
      : item.relations.every(({ label }) => labels.some(({ name }) => name === label));
    const entities = item.entities.map(({ text: _, ...entity }) => entity);
    const state = { entities, relations: item.relations, accepted, saved: true, time, sampling };
    const other = states.get(index);
    if (!other || other.time < time) states.set(index, state);
    else if (other.time === time && !isSame(other, state)) other.accepted = false;
  }
  if (!states.size)
    return say(`${chosen.name} is ${absent.size ? "from another sample" : "empty"}.`);
  take(states, chosen.name, absent.size);
}

// Take answers from elsewhere, but none in place of one that is newer or in no file yet.
function take(states, source, nAbsent = 0) {
  const differing = [...states].filter(([i, state]) => work.has(i) && !isSame(work.get(i), state));
  const kept = differing.filter(([i, { time }]) => !work.get(i).saved || work.get(i).time >= time);
  const taken = new Map(states);
  for (const [index] of kept) taken.delete(index);
  for (const [index, state] of taken) {
    const own = work.get(index);
    if (own?.accepted && isSame(own, state)) {
      const time = [own.time, state.time].sort()[1];
      taken.set(index, { ...own, time, saved: own.saved || state.saved });
    }
  }
  commit([...taken]);
  go(findUnreviewed());
  const nOpen = [...taken.values()].filter((state) => !state.accepted).length;
  const remarks = [
    [kept.length, "In %, this page's answer was kept, as it is unsaved or no older."],
    [differing.length - kept.length, "In %, its newer answer replaced this page's."],
    [nOpen, "Check % again, answered with other labels or in two ways."],
    [nAbsent, "Keep the file: it also has % that this page lacks, and won't save."],
  ].map(([n, text]) => (n ? ` ${text.replace("%", count(n))}` : ""));
  say(`Opened ${count(states.size)} from ${source}.${remarks.join("")}`);
}

// ---- Moving about

function findUnreviewed() {
  const index = sentences.findIndex((_, i) => !work.get(i)?.accepted);
  return index < 0 ? sentences.length : index;
}

// The first sentences of a random sample are a random sample. Those that someone likes are not.
function go(index) {
  current = Math.max(0, Math.min(index, findUnreviewed()));
  scrollTo(0, 0);
  pick(null);
  if (index > current && current < sentences.length) {
    say("Accept this sentence first: the sample is random only if none is passed over.");
  }
}

function accept() {
  if (picked) return pick(null);
  if (current === sentences.length) return save();
  const state = stateOf(current);
  if (state.accepted) return go(current + 1);
  if (showMore()) return;
  commit([[current, touch({ ...state, accepted: true })]]);
  go(findUnreviewed());
}

// If the end of the list of relations is out of sight, scroll towards it by at most a screenful.
function showMore() {
  const findEnd = () => $("panel").firstElementChild.getBoundingClientRect().bottom;
  const findFloor = () => document.querySelector("footer").getBoundingClientRect().top;
  if (findEnd() > MARGIN && findEnd() <= findFloor() + 1) return false;
  say("Read to the end of the list, then accept.");
  scrollBy(0, Math.min(findEnd() + MARGIN - findFloor(), Math.max(0.8 * findFloor(), MARGIN)));
  $("card").focus({ preventScroll: true });
  return true;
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
  // An entity steps over the words of another, or the two would be twins.
  do range[edge] = findWord(edge, range[edge], step)?.[edge];
  while (picked.kind !== "words" && findEntity(range) >= 0);
  if (!(range.start < range.end)) return;
  if (picked.kind === "words") pick({ ...picked, ...range });
  else edit(({ entities }) => Object.assign(entities[picked.index], range), picked);
}

function findEntity({ start, end }) {
  return stateOf(current).entities.findIndex((e) => e.start === start && e.end === end);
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
  const same = findEntity({ start, end });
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
  $("next").disabled = current >= findUnreviewed();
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
  const same = findEntity(picked);
  const own = stateOf(current).entities[same];
  const overlapping = [...stateOf(current).entities.entries()].filter(
    ([, entity]) => !own && entity.start < end && start < entity.end,
  );
  const moves = overlapping.map(([index], i) => {
    const move = () => edit(({ entities }) => Object.assign(entities[index], { start, end }));
    return button("", !i && "Enter", move, "Make these the edges of", drawName(index));
  });
  const choose = (label) =>
    edit(({ entities }) => {
      entities[own ? same : entities.length] = { ...own, start, end, label };
    });
  return [
    make(
      "h2",
      {},
      make("bdi", {}, quote(picked)),
      note(`Choose ${own ? "its type" : "a type to add it"}. ← → pick another word.`),
    ),
    drawTools(...moves, ...drawEdges()),
    ...drawTypes(choose, true, own?.label),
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
// The second click of a double click lands on whatever the first has put there.
addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !event.target.closest("button:not(.step)")) return;
    event.stopPropagation();
    $("card").focus({ preventScroll: true });
  },
  { capture: true },
);
addEventListener("beforeunload", (event) => {
  // With no store, a download that failed would leave the work nowhere.
  if (countUnsaved() || (work.size && !$("unkept").hidden)) event.preventDefault();
});
// Another tab has changed a sentence, which an older step of this one must not undo.
addEventListener("storage", ({ key }) => {
  const index = key?.startsWith(PREFIX) ? places.get(key.slice(PREFIX.length)) : undefined;
  if (index === undefined) return;
  recall(index);
  undone.length = 0;
  if (index === current) picked = null;
  current = Math.min(current, findUnreviewed());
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
withStorage(offerStranded);
go(findUnreviewed());
if (countUnsaved()) say("This browser has kept your work, but some of it is not in a file yet.");
