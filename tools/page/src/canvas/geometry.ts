import type { Bends, Size } from "../flow/layout";
import type { Point } from "../flow/level";

export type Rectangle = Point & Size;

const centreOf = (box: Rectangle): Point => ({ x: box.x + box.width / 2, y: box.y + box.height / 2 });
const between = (a: Point, b: Point): Point => ({ x: (a.x + b.x) / 2, y: (a.y + b.y) / 2 });

/** Where the line from the box's centre to the point leaves the box. */
function borderPoint(box: Rectangle, towards: Point): Point {
  const centre = centreOf(box);
  const [dx, dy] = [towards.x - centre.x, towards.y - centre.y];
  const share = Math.min((box.width / 2 + 2) / Math.abs(dx), (box.height / 2 + 2) / Math.abs(dy), 1);
  return { x: centre.x + dx * share, y: centre.y + dy * share };
}

/** Whether the line between the points runs through the box, or close by. */
function crosses(a: Point, b: Point, box: Rectangle): boolean {
  const margin = 16;
  const within = (from: number, to: number, start: number, length: number): number[] =>
    [start - margin, start + length + margin].map((edge) => (edge - from) / (to - from || 1e-9)).sort((p, q) => p - q);
  const [[x0 = 0, x1 = 0], [y0 = 0, y1 = 0]] = [
    within(a.x, b.x, box.x, box.width),
    within(a.y, b.y, box.y, box.height),
  ];
  return Math.max(x0, y0, 0) < Math.min(x1, y1, 1);
}

/** Routes an arrow that the layout has not. `lane` separates it from others between the same two boxes. */
export function bendsBetween(source: Rectangle, target: Rectangle, lane: number, obstacles: Rectangle[] = []): Bends {
  const [from, to] = [centreOf(source), centreOf(target)];
  const length = Math.hypot(to.x - from.x, to.y - from.y);
  if (length === 0) {
    const [x, y] = [source.x + source.width, source.y - 46 - lane * 32];
    return {
      points: [
        { x: x - 70, y },
        { x: x + 70, y },
        { x: x + 70, y: source.y + 10 },
      ],
      label: { x: x + 30, y },
    };
  }
  const [start, end] = [borderPoint(source, to), borderPoint(target, from)];
  const aside = (share: number, lanes: number): Point => ({
    x: start.x + (end.x - start.x) * share + ((to.y - from.y) / length) * lanes * 150,
    y: start.y + (end.y - start.y) * share - ((to.x - from.x) / length) * lanes * 60,
  });
  const isFree = ({ points }: Bends): boolean =>
    [...points, end].every((point, index) => !obstacles.some((box) => crosses(points[index - 1] ?? start, point, box)));
  const straight = { points: [aside(0.5, lane)], label: aside(0.5, lane) };
  const detours = [1.5, -1.5, 2.5, -2.5].map((step) => ({
    points: [aside(0.12, lane + step), aside(0.88, lane + step)],
    label: aside(0.5, lane + step),
  }));
  return [straight, ...detours].find(isFree) ?? straight;
}

/** An SVG path from border to border with rounded corners, and where its label goes. */
export function pathOf(
  source: Rectangle,
  target: Rectangle,
  lane: number,
  given?: Bends,
): { path: string; label: Point } {
  const { points, label } = given ?? bendsBetween(source, target, lane);
  const [start, end] = [
    borderPoint(source, points[0] ?? centreOf(target)),
    borderPoint(target, points.at(-1) ?? centreOf(source)),
  ];
  const corners = points.map((point, index) => {
    const [entry, exit] = [between(points[index - 1] ?? start, point), between(point, points[index + 1] ?? end)];
    return `L${entry.x},${entry.y} Q${point.x},${point.y} ${exit.x},${exit.y}`;
  });
  return { path: `M${start.x},${start.y} ${corners.join(" ")} L${end.x},${end.y}`, label };
}
