import { Graph, layout } from "@dagrejs/dagre";

import type { Point } from "./level";

export type Size = { width: number; height: number };
export type Placed = { id: string; size: Size; position?: Point };
export type Joined = { id: string; source: string; target: string; label: Size };

/** An arrow's route around the boxes, without its ends. */
export type Bends = { points: Point[]; label: Point };
export type Layout = { positions: Map<string, Point>; bends: Map<string, Bends>; size: Size };

function ranked(boxes: Placed[], arrows: Joined[], direction: "TB" | "LR"): Layout {
  const graph = new Graph({ multigraph: true });
  graph.setGraph({ rankdir: direction, nodesep: 36, ranksep: 30, edgesep: 16 });
  for (const box of boxes) graph.setNode(box.id, { ...box.size });
  const between = arrows.filter((it) => it.source !== it.target);
  for (const it of between) graph.setEdge(it.source, it.target, { ...it.label, labelpos: "c" }, it.id);
  layout(graph);

  const result: Layout = { positions: new Map(), bends: new Map(), size: graph.graph() as Size };
  for (const { id, size } of boxes) {
    const centre = graph.node(id) as Point;
    result.positions.set(id, { x: centre.x - size.width / 2, y: centre.y - size.height / 2 });
  }
  for (const it of between) {
    const edge = graph.edge(it.source, it.target, it.id) as Point & { points: Point[] };
    result.bends.set(it.id, { points: edge.points.slice(1, -1), label: { x: edge.x, y: edge.y } });
  }
  return result;
}

/** Those without a position go in rows below the others. */
function asPlaced(boxes: Placed[]): Layout {
  const placed = boxes.flatMap((it) =>
    it.position ? [{ ...it.position, bottom: it.position.y + it.size.height }] : [],
  );
  const [left, top] = [Math.min(...placed.map((it) => it.x)), Math.max(...placed.map((it) => it.bottom)) + 100];
  let count = 0;
  const next = (): Point => ({ x: left + (count % 4) * 400, y: top + Math.floor(count++ / 4) * 200 });
  return {
    positions: new Map(boxes.map((it) => [it.id, it.position ?? next()])),
    bends: new Map(),
    size: { width: 0, height: 0 },
  };
}

/** Boxes keep the positions that they have. The rest are ranked downwards or sideways, whichever fills a `room` better. */
export function arrange(boxes: Placed[], arrows: Joined[], room?: Size): Layout {
  if (boxes.filter((it) => it.position).length * 2 > boxes.length) return asPlaced(boxes);
  let best = ranked(boxes, arrows, "TB");
  if (room && boxes.length <= 60) {
    const zoom = ({ size }: Layout): number => Math.min(room.width / size.width, room.height / size.height, 1);
    best = [best, ranked(boxes, arrows, "LR")].reduce((a, b) => (zoom(b) > zoom(a) ? b : a));
  }
  for (const { id, position } of boxes) {
    if (!position) continue;
    best.positions.set(id, position);
    for (const arrow of arrows) if (arrow.source === id || arrow.target === id) best.bends.delete(arrow.id);
  }
  return best;
}
