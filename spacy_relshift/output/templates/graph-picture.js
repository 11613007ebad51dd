// The picture of one page of facts. Users' text reaches it only as labels on the canvas.

const [INK, MUTED, FAINT, ACCENT, PAPER] = ["#1d2433", "#5b6577", "#c3cad6", "#0072b2", "#f7f8fb"];

function shorten(text, most = 40) {
  const letters = [...text];
  return letters.length > most ? `${letters.slice(0, most - 1).join("")}…` : text;
}

// biome-ignore lint/correctness/noUnusedVariables: graph.js makes one.
class Picture {
  // Below this, a name would have fewer than 11 pixels.
  static LEAST_ZOOM = 0.8;
  static MOST_ZOOM = 4;
  static MARGIN = 8;
  // The room that a layout needs, as a multiple of what its texts cover.
  static AIR = 3;

  constructor(element, onNode, onFact) {
    this.element = element;
    const options = {
      physics: false,
      layout: { improvedLayout: false },
      interaction: { hover: true, selectConnectedEdges: false, hoverConnectedEdges: false },
      nodes: { shape: "box", margin: 5, widthConstraint: { maximum: 130 } },
      edges: {
        arrows: { to: { enabled: true, scaleFactor: 0.6 } },
        font: { color: MUTED, size: 13, face: "system-ui", background: PAPER, strokeWidth: 0 },
      },
    };
    this.network = new vis.Network(element, {}, options);
    this.network.on("zoom", () => this.zoom(1));
    this.network.on("click", (event) => {
      const edge = event.edges[0] ?? event.items.find((item) => "edgeId" in item)?.edgeId;
      if (event.nodes.length) onNode(event.nodes[0]);
      else if (edge !== undefined) onFact(edge);
    });
    for (const kind of ["Node", "Edge"]) {
      this.network.on(`hover${kind}`, () => element.style.setProperty("cursor", "pointer"));
      this.network.on(`blur${kind}`, () => element.style.removeProperty("cursor"));
    }
  }

  // How many facts there is room for.
  get capacity() {
    const area = this.element.clientWidth * this.element.clientHeight;
    return Math.max(5, Math.min(Math.floor(area / 15000), 25));
  }

  // The `nearby` facts are drawn faintly.
  draw(centre, facts, nearby) {
    const listEnds = (edges) => [centre ?? [], ...edges.map((e) => [e.head, e.tail])].flat();
    const drawn = [...facts, ...nearby];
    const near = new Set(listEnds(facts));
    const nodes = [...new Set(listEnds(drawn))].map((node) => {
      const background = near.has(node) ? node.colour : PAPER;
      const active = { background: node.colour, border: ACCENT };
      const border = node === centre ? INK : node.colour;
      return {
        id: node.id,
        label: shorten(node.name) + (node.note && ` (${shorten(node.note, 24)})`),
        color: { background, border, hover: active, highlight: active },
        font: { color: INK, size: node === centre ? 17 : 14, face: "system-ui" },
      };
    });
    const pairOf = ({ head, tail }) => [head.id, tail.id].sort().join();
    const edges = drawn.map((edge, index) => {
      // The arrows between two entities fan out, whichever way each points.
      const fan = drawn.filter((other) => pairOf(other) === pairOf(edge));
      const place = (fan.indexOf(edge) - (fan.length - 1) / 2) * Math.min(0.4, 1.5 / fan.length);
      const type = place * (edge.tail.id - edge.head.id) > 0 ? "curvedCW" : "curvedCCW";
      const color = index < facts.length ? "#8994a7" : FAINT;
      return {
        id: edge.id,
        from: edge.head.id,
        to: edge.tail.id,
        label: shorten(edge.label, 22),
        width: 1.25 + Math.min(Math.log2(edge.count), 4) / 2,
        color: { color, hover: ACCENT, highlight: ACCENT },
        smooth: place !== 0 && { type, roundness: Math.abs(place) },
      };
    });
    this.network.setData({ nodes, edges });
    this.layOut(nodes, edges);
  }

  layOut(nodes, edges) {
    const { LEAST_ZOOM, MARGIN, AIR } = Picture;
    // A box has its size once it has been drawn.
    this.network.redraw();
    const boxes = new Map();
    for (const { id } of nodes) {
      const { width, height } = this.network.body.nodes[id].shape;
      boxes.set(id, { width, height });
    }
    const ruler = document.createElement("canvas").getContext("2d");
    ruler.font = "13px system-ui";
    const arrows = edges.map(({ from, to, label, smooth }) => {
      const bend = smooth ? smooth.roundness / (smooth.type === "curvedCW" ? 2 : -2) : 0;
      const size = { width: ruler.measureText(label).width, height: 14 };
      return { ...size, from: boxes.get(from), to: boxes.get(to), bend };
    });
    const texts = [...boxes.values(), ...arrows];
    const needed = AIR * texts.reduce((sum, text) => sum + text.width * text.height, 0);
    const across = this.element.clientWidth - 2 * MARGIN;
    const down = this.element.clientHeight - 2 * MARGIN;
    // A few facts may be larger. Many long names go on below the edge, and are dragged into sight.
    const most = edges.length < 10 ? Math.min(Math.max(across / 500, 1), 1.25) : 1;
    const scale = Math.max(LEAST_ZOOM, Math.min(Math.sqrt((across * down) / needed), most));
    const width = across / scale;
    arrange([...boxes.values()], arrows, width, Math.max(down / scale, (0.8 * needed) / width));
    for (const [id, { x, y }] of boxes) this.network.moveNode(id, x, y);
    this.start = { scale, position: { x: width / 2, y: down / scale / 2 } };
    this.reset();
  }

  reset() {
    this.network.moveTo(this.start);
  }

  zoom(factor) {
    const { LEAST_ZOOM, MOST_ZOOM } = Picture;
    const scale = Math.max(LEAST_ZOOM, Math.min(factor * this.network.getScale(), MOST_ZOOM));
    this.network.moveTo({ scale });
  }
}
