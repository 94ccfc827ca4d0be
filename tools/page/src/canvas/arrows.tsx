import { BaseEdge, useInternalNode, type Edge, type EdgeProps, type InternalNode } from "@xyflow/react";
import { memo, type ReactElement } from "react";

import type { Bends, Size } from "../flow/layout";
import type { Arrow } from "../flow/level";
import { grouped, short } from "../format";
import { useLive, type Live, type LiveQueue } from "../live";
import { pathOf, type Rectangle } from "./geometry";

export type ArrowEdge = Edge<{ arrow: Arrow; lane: number; bends?: Bends }, "arrow">;

export const labelSize: Size = { width: 136, height: 26 };

export function queueOf(arrow: Arrow, live: Live): LiveQueue | undefined {
  const alike = live.queues.get(arrow.from)?.filter((it) => it.to === arrow.to) ?? [];
  return alike.length > 1 ? alike.find((it) => it.on.some((name) => arrow.on.includes(name))) : alike[0];
}

export const fillOf = (queue: LiveQueue): number =>
  Math.min(
    1,
    Math.max(
      queue.max_count && queue.queued.count / queue.max_count,
      queue.max_bytes && queue.queued.bytes / queue.max_bytes,
    ),
  );

const rectangleOf = (node: InternalNode): Rectangle => ({
  ...node.internals.positionAbsolute,
  width: node.width ?? 0,
  height: node.height ?? 0,
});

export const ArrowView = memo(function ArrowView({
  source,
  target,
  data,
  markerEnd,
}: EdgeProps<ArrowEdge>): ReactElement | null {
  const [from, to] = [useInternalNode(source), useInternalNode(target)];
  const now = useLive((live) => {
    const queue = data && queueOf(data.arrow, live);
    return (
      queue && {
        count: queue.queued.count,
        fill: fillOf(queue),
        state: queue.full ? "full" : queue.rate > 0 ? "moving" : "",
      }
    );
  });
  if (!from || !to || !data) return null;
  const { path, label } = pathOf(rectangleOf(from), rectangleOf(to), data.lane, data.bends);
  const { width, height } = labelSize;
  const name = data.arrow.on.join(", ") || "port";
  return (
    <g className={`arrow ${now?.state ?? "new"}`}>
      <BaseEdge path={path} markerEnd={markerEnd} />
      <g transform={`translate(${label.x - width / 2} ${label.y - height / 2})`}>
        <title>{`${name}: ${grouped(now?.count ?? 0)} queued${now?.state === "full" ? ", full" : ""}`}</title>
        <rect className="tube" width={width} height={height} rx={7} />
        {now && now.count > 0 && (
          <rect className="fill" width={Math.max(now.fill * width, 12)} height={height} rx={7} />
        )}
        <text x={9} y={17}>
          {name.length > 13 ? name.slice(0, 12) + "…" : name}
        </text>
        <text x={width - 9} y={17} className="count">
          {now ? short(now.count) : ""}
        </text>
      </g>
    </g>
  );
});
