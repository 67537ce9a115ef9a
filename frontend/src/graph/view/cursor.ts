import { cardRect, type Scene } from "../scene";

export type Heading = [dx: number, dy: number];

/** The box nearest to a point. */
export function nearestBox(scene: Scene, x: number, y: number, allowed: (box: number) => boolean = () => true): number {
  return cheapest(scene, (boxX, boxY, box) =>
    allowed(box) ? Math.hypot(boxX - x, boxY - y) : Number.POSITIVE_INFINITY,
  );
}

function centreOf(scene: Scene, box: number): [number, number] {
  const { x, y, width } = cardRect(scene.boxes[box]);
  // The title, not the middle: the cards of one row begin at the same height.
  return [x + width / 2, y];
}

function cheapest(scene: Scene, costOf: (x: number, y: number, box: number) => number): number {
  let [best, least] = [-1, Number.POSITIVE_INFINITY];
  for (const box of scene.boxes.keys()) {
    const cost = costOf(...centreOf(scene, box), box);
    if (cost < least) [best, least] = [box, cost];
  }
  return best;
}

/** Where an arrow key leads from a box: the nearest one that way, or -1. */
export function boxTowards(scene: Scene, from: number, [dx, dy]: Heading): number {
  const [fromX, fromY] = centreOf(scene, from);
  return cheapest(scene, (x, y) => {
    const ahead = (x - fromX) * dx + (y - fromY) * dy;
    const aside = Math.abs((x - fromX) * dy + (y - fromY) * dx);
    // Up and down go row by row; left and right keep to the row.
    return ahead < 4 ? Number.POSITIVE_INFINITY : ahead + aside * (dx === 0 ? 0.3 : 6);
  });
}
