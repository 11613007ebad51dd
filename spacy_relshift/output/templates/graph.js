// The graph's page. Users' text reaches it only as text nodes and as labels on the canvas.

// A graph with more facts than this is shown one neighbourhood at a time.
const WHOLE = 100;
// An entity with more facts than this is shown a page at a time.
const PAGE = 25;
// A neighbourhood with fewer facts is filled up with those of the neighbours.
const ROOMY = 20;
const MAX_RESULTS = 30;
const COLOURS = ["#a9d8f5", "#f9d48b", "#a3dfc6", "#eebbd8", "#cfc6f5", "#f5b699", "#e5ea9a"];
const [INK, MUTED, FAINT, ACCENT, PAPER] = ["#1d2433", "#5b6577", "#c3cad6", "#0072b2", "#f7f8fb"];

const $ = (id) => document.getElementById(id);
const number = (n) => n.toLocaleString("en");
const plural = (n, one, many = `${one}s`) => `${number(n)} ${n === 1 ? one : many}`;
const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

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

function shorten(text, most = 40) {
  const letters = [...text];
  return letters.length > most ? `${letters.slice(0, most - 1).join("")}…` : text;
}

// Each value and how often it occurs, the commonest first.
function tally(values) {
  const counts = new Map();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1]);
}

const countEnds = (facts) => new Map(tally(facts.flatMap((edge) => [edge.head, edge.tail])));

const data = JSON.parse($("data").textContent);
const nodes = data.nodes.map(([name, type, kbId, aliases], id) => {
  return { id, name, type, kbId, aliases, edges: [] };
});
const edges = data.edges
  .map(([from, to, label, count, confidence, evidence, docIds], id) => {
    return { id, head: nodes[from], tail: nodes[to], label, count, confidence, evidence, docIds };
  })
  .sort((a, b) => b.count - a.count || b.confidence - a.confidence);
for (const edge of edges) {
  edge.head.edges.push(edge);
  edge.tail.edges.push(edge);
}
const types = tally(nodes.map((node) => node.type));
const colours = new Map(types.map(([type], rank) => [type, COLOURS[rank] ?? FAINT]));
const hiddenLabels = new Set();
let page = 0;

const network = new vis.Network(
  $("picture"),
  {},
  {
    layout: { randomSeed: 1, improvedLayout: false },
    interaction: { hover: true, selectConnectedEdges: false, hoverConnectedEdges: false },
    nodes: { shape: "box", margin: 7, widthConstraint: { maximum: 120 } },
    edges: { arrows: { to: { enabled: true, scaleFactor: 0.6 } }, arrowStrikethrough: false },
    physics: {
      solver: "forceAtlas2Based",
      timestep: 0.4,
      adaptiveTimestep: false,
      forceAtlas2Based: {
        gravitationalConstant: -160,
        centralGravity: 0.012,
        springConstant: 0.12,
        avoidOverlap: 0.2,
      },
      stabilization: { iterations: 250, updateInterval: 250, fit: false },
    },
  },
);

// The address holds the entity in the middle, so that the browser's Back button works.
const getChosen = () => (/^#\d+$/.test(location.hash) ? nodes[location.hash.slice(1)] : undefined);

function choose(node) {
  location.hash = node ? node.id : "";
  $("name").focus({ preventScroll: true });
}

// The neighbours take turns, so that one with many facts doesn't get all the room.
function findNearby(centre, facts, passes) {
  const neighbours = new Set(facts.map((edge) => (edge.head === centre ? edge.tail : edge.head)));
  const isNew = (edge) => edge.head !== centre && edge.tail !== centre && passes(edge);
  const ranked = [...neighbours].flatMap((node) => [
    ...node.edges.filter(isNew).slice(0, 5).entries(),
  ]);
  const nearby = new Set(ranked.sort((a, b) => a[0] - b[0]).map(([, edge]) => edge));
  return [...nearby].slice(0, Math.max(ROOMY - facts.length, 0));
}

function show() {
  const least = $("confidence").valueAsNumber;
  const passes = (edge) => edge.confidence >= least && !hiddenLabels.has(edge.label);
  const passing = edges.filter(passes);
  const centre =
    getChosen() ?? (passing.length > WHOLE ? [...countEnds(passing).keys()][0] : undefined);
  const all = centre ? centre.edges.filter(passes) : passing;
  const isPaged = Boolean(centre) && all.length > PAGE;
  const facts = isPaged ? all.slice(page * PAGE, (page + 1) * PAGE) : all;
  const nearby = centre && !isPaged ? findNearby(centre, facts, passes) : [];

  const share = passing.length < edges.length ? `${number(passing.length)} of ` : "";
  $("totals").textContent =
    `${share}${plural(edges.length, "fact")} about ${plural(nodes.length, "entity", "entities")}`;
  $("toggle").textContent = hiddenLabels.size ? "All" : "None";
  $("home").hidden = !getChosen();
  $("hint").hidden = !centre || Boolean(getChosen());
  $("name").textContent = centre?.name ?? "The whole graph";
  $("about").textContent = centre ? describe(centre) : "Click an arrow for its sentences.";
  const range = `${number(page * PAGE + 1)}–${number(page * PAGE + facts.length)} of `;
  $("status").textContent = all.length
    ? `${isPaged ? range : ""}${plural(all.length, "fact")}`
    : "No fact passes the filters.";
  $("previous").hidden = $("next").hidden = !isPaged;
  // A button that is really disabled would lose the keyboard's focus.
  $("previous").ariaDisabled = page === 0;
  $("next").ariaDisabled = (page + 1) * PAGE >= all.length;
  const heading = nearby.length ? [make("p", { className: "muted" }, "Of its neighbours")] : [];
  $("facts").replaceChildren(...facts.map(listFact), ...heading, ...nearby.map(listFact));
  $("details").scrollTop = 0;
  draw(centre, facts, nearby);
}

function describe(node) {
  const aliases = node.aliases.length ? `also ${node.aliases.join(", ")}` : "";
  const kbId = node.kbId.startsWith("unlinked:") ? "" : node.kbId;
  return [node.type, kbId, aliases].filter(Boolean).join(" · ");
}

// Each connected part starts as a tree of rings in a place of its own, or it would stay tangled.
function spread(facts, centre) {
  const around = new Map([...countEnds(facts).keys()].map((node) => [node, []]));
  for (const { head, tail } of facts) {
    around.get(head).push(tail);
    around.get(tail).push(head);
  }
  const places = new Map();
  function branch(node, angle, width) {
    const { x, y } = places.get(node);
    const children = [...new Set(around.get(node))].filter((other) => !places.has(other));
    const angles = children.map((_, i) => angle + width * ((i + 0.5) / children.length - 0.5));
    for (const [i, child] of children.entries()) {
      places.set(child, { x: x + 200 * Math.cos(angles[i]), y: y + 200 * Math.sin(angles[i]) });
    }
    for (const [i, child] of children.entries()) branch(child, angles[i], 2);
  }
  let turn = 0;
  for (const root of centre ? [centre] : around.keys()) {
    if (places.has(root)) continue;
    const radius = 200 * Math.sqrt(places.size);
    turn += 2.4;
    places.set(root, { x: radius * Math.cos(turn), y: radius * Math.sin(turn) });
    branch(root, turn, 2 * Math.PI);
  }
  return places;
}

function draw(centre, facts, nearby) {
  const near = new Set([centre ?? [], facts.flatMap((edge) => [edge.head, edge.tail])].flat());
  const pairOf = ({ head, tail }) => [head.id, tail.id].sort().join();
  const drawn = [...facts, ...nearby];
  const sizes = new Map(tally(drawn.map(pairOf)));
  const left = new Map(sizes);
  const degrees = countEnds(drawn);

  function drawNode([node, place]) {
    const background = colours.get(node.type);
    const active = { background, border: ACCENT };
    return {
      id: node.id,
      ...place,
      label: shorten(node.name),
      color: {
        background,
        border: node === centre ? INK : background,
        hover: active,
        highlight: active,
      },
      opacity: near.has(node) ? 1 : 0.45,
      font: {
        color: near.has(node) ? INK : MUTED,
        size: node === centre ? 18 : 15,
        face: "system-ui",
      },
    };
  }

  function drawEdge(edge, index) {
    // The arrows between two entities fan out, whichever way each points.
    const pair = pairOf(edge);
    left.set(pair, left.get(pair) - 1);
    const side = edge.head.id < edge.tail.id ? 1 : -1;
    const place = side * (left.get(pair) - (sizes.get(pair) - 1) / 2);
    const roundness = Math.abs(place) * Math.min(0.3, 1.5 / sizes.get(pair));
    const label = shorten(edge.label, 22);
    // Long arrows leave room for their labels, and for the ring round a busy entity.
    const crowd = Math.min(degrees.get(edge.head) + degrees.get(edge.tail), 20);
    return {
      id: edge.id,
      from: edge.head.id,
      to: edge.tail.id,
      label,
      length: Math.max(190 + 7 * label.length, 150 + 9 * crowd),
      width: 1.25 + Math.min(Math.log2(edge.count), 4) / 2,
      color: { color: index < facts.length ? "#8994a7" : FAINT, hover: ACCENT, highlight: ACCENT },
      font: {
        color: MUTED,
        size: 12,
        face: "system-ui",
        background: PAPER,
        strokeWidth: 0,
        align: "middle",
      },
      smooth: place !== 0 && { type: place > 0 ? "curvedCW" : "curvedCCW", roundness },
    };
  }

  network.setOptions({ physics: { enabled: true } });
  network.setData({ nodes: [...spread(drawn, centre)].map(drawNode), edges: drawn.map(drawEdge) });
}

function fit() {
  network.fit({ maxZoomLevel: 1.3 });
  network.moveTo({ scale: 0.95 * network.getScale() });
}

function listFact(edge) {
  const { head, label, tail } = edge;
  const words = [span("", head.name), " ", span("label", label), " ", span("", tail.name)];
  const confidence = span("number", edge.confidence.toFixed(2));
  const summary = make("summary", {}, make("span", {}, ...words), confidence);
  const item = make("details", { id: `fact-${edge.id}`, name: "fact" }, summary);
  item.addEventListener("toggle", () => {
    if (!item.isConnected || !item.open) return;
    if (item.children.length === 1) item.append(listEvidence(edge));
    network.selectEdges([edge.id]);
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

// Whole names come first, then names that start with the words, then the best connected.
function search() {
  const query = fold($("search").value.trim());
  const words = query.split(/\s+/);
  const found = [];
  for (const node of query ? nodes : []) {
    node.folded ??= [node.name, ...node.aliases, node.kbId].map(fold);
    const names = node.folded.filter((name) => words.every((word) => name.includes(word)));
    if (!names.length) continue;
    const rank = names.includes(query) + names.some((name) => name.startsWith(query));
    found.push({ node, rank, alias: node.aliases[node.folded.indexOf(names[0]) - 1] });
  }
  found.sort((a, b) => b.rank - a.rank || b.node.edges.length - a.node.edges.length);
  const items = found.slice(0, MAX_RESULTS).map(({ node, alias }) => {
    const name = span("", alias ? `${node.name} (${alias})` : node.name);
    const parts = [dot(node.type), name, span("number", number(node.edges.length))];
    const button = make("button", { title: describe(node), onclick: () => choose(node) }, ...parts);
    return make("li", {}, button);
  });
  const part = found.length > MAX_RESULTS ? `The first ${MAX_RESULTS} of ` : "";
  $("matches").textContent = query && `${part}${plural(found.length, "match", "matches")}`;
  $("results").replaceChildren(...items);
}

function showFirstPage() {
  page = 0;
  show();
}

function turnPage(button, step) {
  if (button.ariaDisabled === "true") return;
  page += step;
  show();
}

const boxes = new Map();
for (const [label, count] of tally(edges.map((edge) => edge.label))) {
  const box = make("input", { type: "checkbox", checked: true, onchange: filterLabels });
  boxes.set(label, box);
  const row = make("label", {}, box, span("", label), span("number", number(count)));
  $("labels").append(make("li", {}, row));
}
for (const [type, count] of types) {
  const parts = [dot(type), span("", type || "No type"), span("number", number(count))];
  $("types").append(make("li", {}, ...parts));
}

function filterLabels() {
  hiddenLabels.clear();
  for (const [label, box] of boxes) if (!box.checked) hiddenLabels.add(label);
  showFirstPage();
}

function showLeast() {
  $("least").value = $("confidence").valueAsNumber.toFixed(2);
}

$("toggle").onclick = () => {
  for (const box of boxes.values()) box.checked = hiddenLabels.size > 0;
  filterLabels();
};
$("confidence").oninput = showLeast;
$("confidence").onchange = showFirstPage;
$("search").oninput = search;
$("previous").onclick = () => turnPage($("previous"), -1);
$("next").onclick = () => turnPage($("next"), 1);
$("home").onclick = () => choose();
$("fit").onclick = fit;
window.onhashchange = showFirstPage;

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

// The picture stands still once it is laid out, so that an arrow can be clicked.
network.on("stabilizationIterationsDone", () => {
  network.setOptions({ physics: { enabled: false } });
  fit();
});
network.on("resize", fit);
network.on("click", (event) => {
  const edge = event.edges[0] ?? event.items.find((item) => "edgeId" in item)?.edgeId;
  if (event.nodes.length) choose(nodes[event.nodes[0]]);
  else if (edge !== undefined) $(`fact-${edge}`).open = true;
});
for (const kind of ["Node", "Edge"]) {
  network.on(`hover${kind}`, () => $("picture").style.setProperty("cursor", "pointer"));
  network.on(`blur${kind}`, () => $("picture").style.removeProperty("cursor"));
}

showLeast();
show();
