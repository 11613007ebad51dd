// The graph's page: its filters, its list and its address. Users' text goes only into text nodes.

const MAX_RESULTS = 30;
const COLOURS = ["#a9d8f5", "#f9d48b", "#a3dfc6", "#eebbd8", "#cfc6f5", "#f5b699", "#e5ea9a"];

const $ = (id) => document.getElementById(id);
const number = (n) => n.toLocaleString("en");
const plural = (n, one, many = `${one}s`) => `${number(n)} ${n === 1 ? one : many}`;
const caption = (node) => (node.note ? `${node.name} (${node.note})` : node.name);

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// A long label wraps after an underscore.
function span(className, text) {
  const parts = text.split(/(?<=_)/).flatMap((part) => [make("wbr"), part]);
  return make("span", { className, dir: "auto" }, ...parts.slice(1));
}

// Each value and how often it occurs, the commonest first.
function tally(values) {
  const counts = new Map();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1]);
}

const data = JSON.parse($("data").textContent);
const nodes = data.nodes.map(([key, name, type, kbId, aliases, synonyms, note], id) => {
  // An address can't hold half of a surrogate pair.
  return { id, key: key.toWellFormed(), name, type, kbId, aliases, synonyms, note, edges: [] };
});
const byKey = new Map(nodes.map((node) => [node.key, node]));
const edges = data.edges.map(([from, to, label, count, exact, evidence, docIds], id) => {
  // The filter goes by the figure that is shown.
  const confidence = Number(exact.toFixed(2));
  return { id, head: nodes[from], tail: nodes[to], label, count, confidence, evidence, docIds };
});
for (const edge of edges) {
  edge.head.edges.push(edge);
  edge.tail.edges.push(edge);
}
// Facts with as many mentions go by their busier entity, so that a page's picture hangs together.
const byLinks = (a, b) => b.edges.length - a.edges.length || a.id - b.id;
for (const edge of edges) edge.hub = byLinks(edge.head, edge.tail) < 0 ? edge.head : edge.tail;
edges.sort((a, b) => b.count - a.count || byLinks(a.hub, b.hub) || b.confidence - a.confidence);
const types = tally(nodes.map((node) => node.type)).map(([type]) => type);
const colours = new Map(types.map((type, rank) => [type, COLOURS[rank] ?? FAINT]));
for (const node of nodes) {
  node.colour = colours.get(node.type);
  node.edges.sort((a, b) => b.count - a.count || b.confidence - a.confidence);
}

const picture = new Picture(
  $("picture"),
  (id) => choose(nodes[id]),
  (id) => Object.assign($(`fact-${id}`), { open: true }),
);

// The address holds all that is on show: the entity's id, the filters, and how many facts come
// before this page.
let view;

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  $("confidence").value = Number(given.get("min")) || 0;
  view = {
    entity: given.get("entity") ?? "",
    min: $("confidence").valueAsNumber,
    hide: new Set(given.getAll("hide")),
    skip: Math.max(Math.trunc(given.get("skip")) || 0, 0),
  };
  // In a graph that was built again, the entity may have another id.
  if (view.entity && !byKey.has(view.entity)) {
    $("search").value = view.entity.replace(/^[^:]*:|#.*/g, "");
  }
  show();
}

// `method` is "pushState" for a step that the browser's Back button undoes.
function change(changes, method = "replaceState") {
  view = { ...view, skip: 0, ...changes };
  const { hide, ...others } = view;
  const pairs = [...Object.entries(others), ...[...hide].map((label) => ["hide", label])];
  history[method](null, "", `#${new URLSearchParams(pairs.filter(([, value]) => value))}`);
  show();
}

function choose(node) {
  const entity = node?.key ?? "";
  if (entity !== view.entity) change({ entity }, "pushState");
  $("name").focus({ preventScroll: true });
}

const isSure = (edge) => edge.confidence >= view.min;
const passes = (edge) => isSure(edge) && !view.hide.has(edge.label);

// The neighbours take turns, so that one with many facts doesn't get all the room.
function findNearby(centre, facts, room) {
  const neighbours = new Set(facts.map((edge) => (edge.head === centre ? edge.tail : edge.head)));
  const isNew = (edge) => edge.head !== centre && edge.tail !== centre && passes(edge);
  const ranked = [...neighbours].flatMap((node) => [
    ...node.edges.filter(isNew).slice(0, 5).entries(),
  ]);
  const nearby = new Set(ranked.sort((a, b) => a[0] - b[0]).map(([, edge]) => edge));
  return [...nearby].slice(0, Math.max(room - facts.length, 0));
}

function show() {
  const passing = edges.filter(passes);
  const centre = byKey.get(view.entity);
  const all = centre ? centre.edges.filter(passes) : passing;
  const size = picture.capacity;
  const isPaged = all.length > size;
  if (!isPaged || view.skip >= all.length) view.skip = 0;
  const facts = all.slice(view.skip, view.skip + size);
  const nearby = centre && !isPaged ? findNearby(centre, facts, 0.8 * size) : [];

  $("home").hidden = !view.entity;
  $("name").textContent = centre ? caption(centre) : "All facts";
  const hint = view.entity
    ? `This graph has no ${view.entity}.`
    : "Click a fact for its sentences.";
  $("about").textContent = centre ? describe(centre) : hint;
  const range = `${number(view.skip + 1)}–${number(view.skip + facts.length)} of `;
  $("status").textContent = all.length
    ? `${isPaged ? range : ""}${plural(all.length, "fact")}`
    : "No fact passes the filters.";
  $("previous").hidden = $("next").hidden = !isPaged;
  // A button that is really disabled would lose the keyboard's focus.
  $("previous").ariaDisabled = view.skip === 0;
  $("next").ariaDisabled = view.skip + size >= all.length;
  const heading = nearby.length ? [make("p", { className: "muted" }, "Of its neighbours")] : [];
  $("facts").replaceChildren(...facts.map(listFact), ...heading, ...nearby.map(listFact));
  $("details").scrollTop = 0;
  showFilters(passing);
  search();
  picture.draw(centre, facts, nearby);
}

function showFilters(passing) {
  const ends = new Set(passing.flatMap((edge) => [edge.head, edge.tail]));
  const share = passing.length < edges.length ? `${number(passing.length)} of ` : "";
  $("totals").textContent =
    `${share}${plural(edges.length, "fact")} about ${plural(ends.size, "entity", "entities")}`;
  $("toggle").textContent = view.hide.size ? "All" : "None";
  showLeast();
  // A label that is unticked shows what ticking it would add.
  const byLabel = new Map(tally(edges.filter(isSure).map((edge) => edge.label)));
  for (const [label, { box, count }] of labels) {
    box.checked = !view.hide.has(label);
    count.textContent = number(byLabel.get(label) ?? 0);
  }
  const byType = new Map(tally([...ends].map((node) => node.type)));
  const rows = types.map((type) => {
    const count = span("number", number(byType.get(type) ?? 0));
    return make("li", {}, dot(type), span("", type || "No type"), count);
  });
  $("types").replaceChildren(...rows);
}

function showLeast() {
  $("least").value = $("confidence").valueAsNumber.toFixed(2);
}

function describe(node) {
  const others = [...node.aliases, ...node.synonyms];
  const aliases = others.length ? `also ${others.join(", ")}` : "";
  return [node.type, node.kbId, aliases].filter(Boolean).join(" · ");
}

function listFact(edge) {
  const { head, label, tail } = edge;
  const words = [span("", caption(head)), " ", span("label", label), " ", span("", caption(tail))];
  const confidence = span("number", edge.confidence.toFixed(2));
  const summary = make("summary", {}, make("span", {}, ...words), confidence);
  // The history remembers which fact is open.
  const key = JSON.stringify([head.key, label, tail.key]);
  const open = history.state === key;
  const item = make("details", { id: `fact-${edge.id}`, name: "fact", open }, summary);
  item.addEventListener("toggle", () => {
    if (!item.isConnected) return;
    if (item.open || history.state === key) history.replaceState(item.open ? key : null, "");
    if (!item.open) return;
    if (item.children.length === 1) item.append(listEvidence(edge));
    picture.network.selectEdges([edge.id]);
    item.scrollIntoView({ block: "nearest" });
  });
  return item;
}

function listEvidence(edge) {
  const ends = [edge.head, edge.tail];
  const names = ends.flatMap((node) => [node.name, ...node.aliases]);
  const escaped = names
    .sort((a, b) => b.length - a.length)
    .map((name) => name.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&"));
  const pattern = new RegExp(`(?<!\\w)(${escaped.join("|")})(?!\\w)`, "i");
  const quotes = edge.evidence.map((text, index) => {
    const parts = text.split(pattern).map((part, i) => (i % 2 ? make("mark", {}, part) : part));
    const source = make("cite", {}, edge.docIds[index]);
    return text && make("blockquote", { dir: "auto" }, ...parts, source);
  });
  const links = ends.map((node) => {
    return make("button", { onclick: () => choose(node) }, `Go to ${shorten(node.name)}`);
  });
  const count = make("p", { className: "muted" }, plural(edge.count, "mention"));
  return make("div", {}, count, ...quotes, ...links);
}

function dot(type) {
  return make("span", { className: "dot", style: `background: ${colours.get(type)}` });
}

function search() {
  const typed = $("search").value.trim();
  const found = findEntities(nodes, typed);
  const items = found.slice(0, MAX_RESULTS).map(({ node, name }) => {
    const text = span("", name === node.name ? caption(node) : `${caption(node)} · ${name}`);
    const parts = [dot(node.type), text, span("number", number(node.edges.filter(passes).length))];
    const button = make("button", { title: describe(node), onclick: () => choose(node) }, ...parts);
    return make("li", {}, button);
  });
  const part = found.length > MAX_RESULTS ? `The first ${MAX_RESULTS} of ` : "";
  $("matches").textContent = typed && `${part}${plural(found.length, "match", "matches")}`;
  $("results").replaceChildren(...items);
}

function turnPage(button, step) {
  if (button.ariaDisabled === "true") return;
  change({ skip: Math.max(view.skip + step * picture.capacity, 0) });
}

function filterLabels() {
  change({ hide: new Set([...labels.keys()].filter((label) => !labels.get(label).box.checked)) });
}

const labels = new Map();
for (const [label] of tally(edges.map((edge) => edge.label))) {
  const box = make("input", { type: "checkbox", onchange: filterLabels });
  const count = span("number", "");
  labels.set(label, { box, count });
  $("labels").append(make("li", {}, make("label", {}, box, span("", label), count)));
}

$("toggle").onclick = () => change({ hide: new Set(view.hide.size ? [] : labels.keys()) });
$("confidence").oninput = showLeast;
$("confidence").onchange = () => change({ min: $("confidence").valueAsNumber });
$("search").oninput = search;
$("previous").onclick = () => turnPage($("previous"), -1);
$("next").onclick = () => turnPage($("next"), 1);
$("home").onclick = () => choose();
$("closer").onclick = () => picture.zoom(1.25);
$("further").onclick = () => picture.zoom(0.8);
$("fit").onclick = () => picture.reset();
window.onpopstate = readAddress;

document.onkeydown = (event) => {
  const list = event.target.closest("#facts")
    ? [...$("facts").querySelectorAll("summary")]
    : [$("search"), ...$("results").querySelectorAll("button")];
  const place = list.indexOf(event.target);
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.key === "/" && event.target !== $("search")) {
    $("search").focus();
    $("search").select();
  } else if (event.key === "Enter" && event.target === $("search")) list[1]?.click();
  else if (step && event.target === $("name")) $("facts").querySelector("summary")?.focus();
  else if (step && place >= 0) list[place + step]?.focus();
  else return;
  event.preventDefault();
};

let resizing;
picture.network.on("resize", () => {
  clearTimeout(resizing);
  resizing = setTimeout(show, 150);
});

readAddress();
