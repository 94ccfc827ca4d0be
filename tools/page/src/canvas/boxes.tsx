import { Handle, Position, type Node, type NodeProps } from "@xyflow/react";
import { memo, type ReactElement } from "react";

import { textOf } from "../flow/document";
import type { Size } from "../flow/layout";
import { pointOf, type Box } from "../flow/level";
import { short } from "../format";
import { totalLag, useLive, type Live } from "../live";

export type BoxNode = Node<{ box: Box; hasErrors: boolean }, "box">;

export function sizeOf(box: Box): Size {
  if (box.kind === "label") {
    const { x: width, y: height } = pointOf(box.json?.size) ?? { x: 220, y: 80 };
    return { width, height };
  }
  return box.kind === "processor" || box.kind === "group" ? { width: 232, height: 84 } : { width: 160, height: 40 };
}

/** What a box shows. A group shows the worst of its processors, and the traffic of the busiest. */
function summaryOf(box: Box, live: Live) {
  const all =
    box.kind === "group"
      ? [...live.processors.values()].filter((it) => it.name.startsWith(box.fullName + "/"))
      : [live.processors.get(box.fullName) ?? []].flat();
  const sum = (pick: (it: (typeof all)[number]) => number): number => all.reduce((total, it) => total + pick(it), 0);
  const most = (pick: (it: (typeof all)[number]) => number): number => Math.max(0, ...all.map(pick));
  const rate = most((it) => Math.max(it.inRate, it.outRate));
  const state =
    all.length === 0
      ? "new"
      : all.some((it) => it.state === "outage")
        ? "outage"
        : all.some((it) => it.state === "stopped")
          ? "stopped"
          : all.some((it) => it.isHeldBack)
            ? "held"
            : rate > 0 || all.some((it) => it.tasks_at_work > 0 && it.total.in.count > 0)
              ? "busy"
              : "idle";
  return {
    state,
    count: all.length,
    rate: short(rate),
    recent: short(most((it) => it.recent.out.count)),
    parked: sum((it) => it.parked),
    lag: sum(totalLag),
    dropped: sum((it) => it.dropped_messages ?? 0),
    dead: sum((it) => it.total.dead_letters),
    bulletin: all.find((it) => it.bulletin)?.bulletin,
  };
}

const stateWords: Record<string, string> = {
  new: "new",
  outage: "cannot work",
  stopped: "stopped",
  held: "held back",
  busy: "running",
  idle: "idle",
};

export const BoxView = memo(function BoxView({
  data: { box, hasErrors },
  isConnectable,
}: NodeProps<BoxNode>): ReactElement {
  const now = useLive((live) => summaryOf(box, live));
  if (box.kind === "label") return <div className="label">{textOf(box.json?.text)}</div>;
  const isPort = box.kind === "input" || box.kind === "output";
  return (
    <div className={`box ${box.kind} ${hasErrors ? "invalid" : now.state}`}>
      <div className="head">
        <strong title={box.name}>{box.name}</strong>
        <span className="state">
          {hasErrors ? "invalid" : isPort && now.state !== "stopped" ? box.kind : stateWords[now.state]}
        </span>
      </div>
      {!isPort && (
        <>
          <div className="type">{box.kind === "group" ? `Group of ${now.count}` : textOf(box.json?.type)}</div>
          <div className="figures">
            <span>
              <b>{now.rate}</b>/s
            </span>
            <span>
              <b>{now.recent}</b> in 5 min
            </span>
            {now.parked > 0 && (
              <span className="parked">
                <b>{short(now.parked)}</b> waiting
              </span>
            )}
            {now.lag > 0 && (
              <span className="parked">
                <b>{short(now.lag)}</b> lag
              </span>
            )}
          </div>
        </>
      )}
      <div className="badges">
        {now.dead > 0 && <span className="badge error">{short(now.dead)} dead</span>}
        {now.dropped > 0 && <span className="badge error">{short(now.dropped)} dropped</span>}
        {now.bulletin && (
          <span className={`badge ${now.bulletin.level}`} title={now.bulletin.message ?? undefined}>
            {now.bulletin.level}
          </span>
        )}
      </div>
      <Handle
        type="target"
        position={Position.Top}
        isConnectable={isConnectable && box.kind !== "input"}
        isConnectableStart={false}
      />
      <Handle
        type="source"
        position={Position.Bottom}
        isConnectable={isConnectable && box.kind !== "output"}
        isConnectableEnd={false}
      />
    </div>
  );
});
