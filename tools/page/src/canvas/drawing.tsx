import { applyNodeChanges, Controls, MarkerType, ReactFlow, type EdgeChange, type NodeChange } from "@xyflow/react";
import { useMemo, useState, type ReactElement } from "react";

import { problemsOf, type Draft } from "../flow/draft";
import { arrange } from "../flow/layout";
import type { Box, Level, Point } from "../flow/level";
import { ArrowView, labelSize, type ArrowEdge } from "./arrows";
import { BoxView, sizeOf, type BoxNode } from "./boxes";
import { bendsBetween, type Rectangle } from "./geometry";

const nodeTypes = { box: BoxView };
const edgeTypes = { arrow: ArrowView };
const markerEnd = {
  type: MarkerType.ArrowClosed,
  width: 22,
  height: 22,
  markerUnits: "userSpaceOnUse",
  color: "#8896a6",
};
const fitting = { maxZoom: 1.1, padding: { x: "60px", y: "30px" } } as const;

type Props = {
  level: Level;
  draft: Draft;
  isEditable: boolean;
  selected?: string;
  onSelect: (id: string | undefined) => void;
  onEnter: (group: Box) => void;
  onConnect: (source: string, target: string) => void;
};

/** What the layout depends on. */
function shapeOf(level: Level): string {
  return JSON.stringify([
    level.boxes.map((it) => ({ id: it.id, size: sizeOf(it), position: it.position })),
    level.arrows.map((it) => ({ id: it.id, source: it.source.id, target: it.target.id, label: labelSize })),
  ]);
}

/** Arrows between the same two boxes go side by side. */
function lanesOf(level: Level): number[] {
  const pairs = level.arrows.map((it) => [it.source.id, it.target.id].sort().join("\n"));
  const counts = new Map<string, number>();
  const places = pairs.map((pair) => counts.set(pair, (counts.get(pair) ?? 0) + 1).get(pair) ?? 0);
  return level.arrows.map((it, index) => {
    const offset = (places[index] ?? 0) - ((counts.get(pairs[index] ?? "") ?? 0) + 1) / 2;
    return it.source.id <= it.target.id ? offset : -offset;
  });
}

export function Drawing({ level, draft, isEditable, selected, onSelect, onEnter, onConnect }: Props): ReactElement {
  const shape = useMemo(() => shapeOf(level), [level]);
  const layout = useMemo(() => {
    const [boxes, arrows] = JSON.parse(shape) as Parameters<typeof arrange>;
    return arrange(boxes, arrows, { width: innerWidth - 380, height: innerHeight - 110 });
  }, [shape]);
  const [dragged, setDragged] = useState<{ id: string; position: Point }>();
  const { problems } = draft;

  const placed = useMemo(
    () =>
      level.boxes.map((box): BoxNode => ({
        id: box.id,
        type: "box",
        position: layout.positions.get(box.id) ?? { x: 0, y: 0 },
        ...sizeOf(box),
        measured: sizeOf(box),
        data: { box, hasErrors: problemsOf(problems, box.kind, box.fullName).some((it) => it.severity === "error") },
        draggable: isEditable && box.json !== undefined,
        ariaLabel: `${box.kind} ${box.name}`,
        ...(box.kind === "label" && { selectable: false, focusable: false, zIndex: -1 }),
      })),
    [level, layout, problems, isEditable],
  );
  const nodes = useMemo(
    () =>
      applyNodeChanges<BoxNode>(
        [
          ...(selected ? [{ type: "select", id: selected, selected: true } as const] : []),
          ...(dragged ? [{ type: "position", ...dragged } as const] : []),
        ],
        placed,
      ),
    [placed, selected, dragged],
  );

  const ways = useMemo(() => {
    const rectangles = new Map(
      level.boxes.map((it) => [it, { x: 0, y: 0, ...layout.positions.get(it.id), ...sizeOf(it) }]),
    );
    const lanes = lanesOf(level);
    return level.arrows.map((arrow, index) => {
      const [lane, source, target] = [lanes[index] ?? 0, rectangles.get(arrow.source), rectangles.get(arrow.target)];
      const others = (): Rectangle[] =>
        [...rectangles].flatMap(([box, it]) => (box.kind === "label" || it === source || it === target ? [] : [it]));
      return {
        arrow,
        lane,
        bends: layout.bends.get(arrow.id) ?? (source && target && bendsBetween(source, target, lane, others())),
      };
    });
  }, [level, layout]);

  const moving = dragged?.id;
  const edges = useMemo(
    () =>
      ways.map((way): ArrowEdge => {
        const { id, source, target, from, to } = way.arrow;
        return {
          id,
          type: "arrow",
          source: source.id,
          target: target.id,
          markerEnd,
          selected: id === selected,
          ariaLabel: `connection ${from} to ${to}`,
          data: moving === source.id || moving === target.id ? { ...way, bends: undefined } : way,
        };
      }),
    [ways, selected, moving],
  );

  const onChanges = (changes: (NodeChange | EdgeChange)[]): void => {
    for (const change of changes) {
      if (change.type === "select" && change.selected) onSelect(change.id);
      if (change.type !== "position" || !change.position) continue;
      setDragged(change.dragging ? { id: change.id, position: change.position } : undefined);
      const box = level.boxes.find((it) => it.id === change.id);
      if (change.dragging || !box) continue;
      draft.edit(
        [
          [
            [...box.path, "position"],
            [Math.round(change.position.x), Math.round(change.position.y)],
          ],
        ],
        `move ${box.fullName}`,
      );
    }
  };

  return (
    <ReactFlow
      nodes={nodes}
      edges={edges}
      nodeTypes={nodeTypes}
      edgeTypes={edgeTypes}
      onNodesChange={onChanges}
      onEdgesChange={onChanges}
      onPaneClick={() => onSelect(undefined)}
      onNodeDoubleClick={(_, node) => node.data.box.kind === "group" && onEnter(node.data.box)}
      onConnect={(it) => onConnect(it.source, it.target)}
      nodesConnectable={isEditable}
      connectionRadius={90}
      deleteKeyCode={null}
      selectionKeyCode={null}
      multiSelectionKeyCode={null}
      zoomOnDoubleClick={false}
      minZoom={0.02}
      fitView
      fitViewOptions={fitting}
    >
      <Controls showInteractive={false} fitViewOptions={fitting} />
    </ReactFlow>
  );
}
