// Places for a graph's names in a given room. A layout by forces spreads as far as it likes, and
// then fits a window only at a size that nobody can read.

/**
 * Give each box an `x` and a `y` by simulated annealing. One input always has one result.
 *
 * boxes: The names, each with a `width` and a `height`.
 * arrows: Each with the boxes `from` and `to`, its label's `width` and `height`, and a `bend`: how
 *   far to its left that label lies, as a share of its length.
 */
// biome-ignore lint/correctness/noUnusedVariables: graph-picture.js calls it.
function arrange(boxes, arrows, width, height) {
  const ROUNDS = 400;
  // In pixels: between any two texts, and between a label and its arrow's ends.
  const [GAP, SHAFT] = [6, 17];
  // What each fault costs, beside 1 for each pixel by which an arrow misses its best length.
  const [COVERED, STRUCK, CROSSED] = [700, 400, 100];
  const length = Math.min(0.7 * Math.sqrt((width * height) / boxes.length), 170);
  const texts = [...boxes, ...arrows];
  for (const text of texts) Object.assign(text, { x: width / 2, y: height / 2 });

  let seed = 1;
  function random() {
    seed = (seed * 48271) % 2147483647;
    return seed / 2147483647;
  }

  function move(box, x, y) {
    box.x = Math.max(box.width / 2, Math.min(x, width - box.width / 2));
    box.y = Math.max(box.height / 2, Math.min(y, height - box.height / 2));
    for (const arrow of box.arrows) {
      const { from, to, bend } = arrow;
      arrow.x = (from.x + to.x) / 2 + bend * (to.y - from.y);
      arrow.y = (from.y + to.y) / 2 - bend * (to.x - from.x);
    }
  }

  const isEnd = (text, arrow) => text === arrow.from || text === arrow.to;
  const side = ({ from, to }, { x, y }) =>
    (to.x - from.x) * (y - from.y) - (to.y - from.y) * (x - from.x);
  const parts = (a, b) => side(a, b.from) * side(a, b.to) < 0;

  function cover(a, b) {
    if (Math.abs(a.y - b.y) > (a.height + b.height) / 2 + SHAFT) return 0;
    const gap = isEnd(a, b) || isEnd(b, a) ? SHAFT : GAP;
    const across = (a.width + b.width) / 2 + gap - Math.abs(a.x - b.x);
    const down = (a.height + b.height) / 2 + gap - Math.abs(a.y - b.y);
    return a !== b && across > 0 && down > 0 ? COVERED * (0.3 + Math.min(across, down) / 8) : 0;
  }

  function strike(arrow, text) {
    const { from, to } = arrow;
    const across = Math.abs(to.x - from.x);
    const down = Math.abs(to.y - from.y);
    const isHit =
      Math.abs(from.x + to.x - 2 * text.x) < across + text.width &&
      Math.abs(from.y + to.y - 2 * text.y) < down + text.height &&
      2 * Math.abs(side(arrow, text)) < across * text.height + down * text.width;
    // A line behind a name seems to end there, which is worse than one behind a label.
    return isHit && text !== arrow && !isEnd(text, arrow) ? STRUCK * (text.arrows ? 1 : 0.2) : 0;
  }

  // All that changes with one box's place.
  function cost(box) {
    let sum = 0.1 * (Math.abs(box.x - width / 2) + Math.abs(box.y - height / 2));
    for (const text of texts) sum += cover(box, text);
    for (const arrow of arrows) sum += strike(arrow, box);
    for (const own of box.arrows) {
      sum += Math.abs(Math.hypot(own.to.x - own.from.x, own.to.y - own.from.y) - length);
      for (const text of texts) sum += cover(own, text) + strike(own, text);
      for (const other of arrows) {
        sum += strike(other, own) + (parts(own, other) && parts(other, own) ? CROSSED : 0);
      }
    }
    return sum;
  }

  for (const box of boxes) box.arrows = arrows.filter((arrow) => isEnd(box, arrow));
  for (let round = 0; round < ROUNDS; round++) {
    const heat = 500 * 0.01 ** (round / ROUNDS);
    for (const box of boxes) {
      const [neighbour] = box.arrows.map(({ from, to }) => (from === box ? to : from));
      const kind = neighbour ? random() : 1;
      // A leap to a neighbour's side gets past what lies between them. A lone pair also moves as one.
      const origin = kind < 0.3 ? neighbour : box;
      const isPair = kind > 0.3 && kind < 0.6 && box.arrows.length + neighbour.arrows.length === 2;
      const moved = isPair ? [box, neighbour] : [box];
      const total = () => moved.reduce((sum, one) => sum + cost(one), 0) / moved.length;
      const [before, places] = [total(), moved.map(({ x, y }) => [x, y])];
      const reach = Math.max(width, height) * random() ** 2;
      const [dx, dy] = ["x", "y"].map(
        (axis) => origin[axis] - box[axis] + reach * (random() - 0.5),
      );
      for (const one of moved) move(one, one.x + dx, one.y + dy);
      if (total() - before > -heat * Math.log(random())) {
        for (const [index, one] of moved.entries()) move(one, ...places[index]);
      }
    }
  }
}
