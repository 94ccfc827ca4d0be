import {
  Controls,
  Handle,
  Position,
  ReactFlow,
  type Edge,
  type Node,
  type NodeChange,
  type NodeProps,
} from "@xyflow/react";
import { useMemo, useState, type ReactElement } from "react";

import { call } from "../api";
import { arrange } from "../flow/layout";
import { clock } from "../format";
import { linkTo, useApi } from "../hooks";
import { Action, Loaded, Facts } from "../parts/controls";
import { AttributeTable, Content } from "../parts/flowfile";
import type { Events, FlowEvent } from "../types";

type EventNode = Node<{ event: FlowEvent; isTraced: boolean }, "event">;

const eventSize = { width: 280, height: 50 };

function EventView({ data: { event, isTraced } }: NodeProps<EventNode>): ReactElement {
  return (
    <div className={isTraced ? "box event busy" : "box event"}>
      <div className="head">
        <strong>{event.processor}</strong>
        <span className="type">
          {event.after.attributes.filename}
          {event.parent && ` #${event.after.attributes["fragment.index"] ?? "copy"}`}
        </span>
      </div>
      <span className="state">{event.kind.replaceAll("_", " ")}</span>
      <Handle type="target" position={Position.Top} />
      <Handle type="source" position={Position.Bottom} />
    </div>
  );
}

const nodeTypes = { event: EventView };

/** An edge leads to each event from the previous event of its flowfile, of its parent, or of what was merged into it. */
function edgesOf(events: FlowEvent[]): Edge[] {
  const [first, latest] = [new Map<string, FlowEvent>(), new Map<string, FlowEvent>()];
  for (const event of events) if (!first.has(event.uuid)) first.set(event.uuid, event);
  return events.flatMap((event) => {
    const pairs = [
      [latest.get(event.uuid) ?? latest.get(event.parent ?? "") ?? first.get(event.parent ?? ""), event],
      [event, event.bundle === event.uuid ? undefined : first.get(event.bundle ?? "")],
    ];
    latest.set(event.uuid, event);
    return pairs.flatMap(([from, to]) =>
      from && to
        ? [
            {
              id: `${from.id}-${to.id}`,
              source: String(from.id),
              target: String(to.id),
              focusable: false,
              selectable: false,
            },
          ]
        : [],
    );
  });
}

function EventPanel({ event }: { event: FlowEvent }): ReactElement {
  const [copy, setCopy] = useState<{ uuid: string; where: string; omitted: string[] }>();
  return (
    <aside className="panel" aria-label="Event">
      <h2>{event.processor}</h2>
      <p className="kind">{event.kind}</p>
      <div className="row">
        <Action
          run={() => call<typeof copy>("POST", "provenance/replay", { event: event.id }).then(setCopy)}
          confirm="This queues a copy of the flowfile as it was then."
        >
          Replay
        </Action>
      </div>
      {copy && (
        <p className="notice">
          <a href={linkTo("provenance", { lineage: copy.uuid })}>The copy</a> is {copy.where}.
          {copy.omitted.length > 0 && ` It lacks these secret attributes: ${copy.omitted.join(", ")}.`}
        </p>
      )}
      <Facts facts={{ Time: clock(event.time), Relationship: event.relationship, Details: event.details }} />
      <AttributeTable attributes={event.after.attributes} before={event.before?.attributes} />
      <Content
        path="provenance/content"
        query={{ event: event.id }}
        size={event.after.size}
        filename={event.after.attributes.filename}
      />
    </aside>
  );
}

function Tree({ events, uuid, chosen }: { events: FlowEvent[]; uuid: string; chosen: string | null }): ReactElement {
  const [selected, select] = useState(chosen ?? String(events.find((it) => it.uuid === uuid)?.id));
  const edges = useMemo(() => edgesOf(events), [events]);
  const { positions } = useMemo(
    () =>
      arrange(
        events.map((it) => ({ id: String(it.id), size: eventSize })),
        edges.map((it) => ({ ...it, label: { width: 0, height: 0 } })),
      ),
    [events, edges],
  );
  const nodes = events.map((event): EventNode => ({
    id: String(event.id),
    type: "event",
    position: positions.get(String(event.id)) ?? { x: 0, y: 0 },
    ...eventSize,
    measured: eventSize,
    selected: String(event.id) === selected,
    ariaLabel: `${event.kind} at ${event.processor}`,
    data: { event, isTraced: event.uuid === uuid },
  }));
  const event = events.find((it) => String(it.id) === selected);
  const onNodesChange = (changes: NodeChange[]): void =>
    changes.forEach((it) => it.type === "select" && it.selected && select(it.id));
  return (
    <>
      <div className="drawing">
        <ReactFlow
          {...{ nodes, edges, nodeTypes, onNodesChange }}
          nodesDraggable={false}
          nodesConnectable={false}
          deleteKeyCode={null}
          minZoom={0.05}
          fitView
          fitViewOptions={{ maxZoom: 1.1 }}
        >
          <Controls showInteractive={false} />
        </ReactFlow>
      </div>
      {event && <EventPanel key={event.id} event={event} />}
    </>
  );
}

export function Lineage({ uuid, event }: { uuid: string; event: string | null }): ReactElement {
  const fetched = useApi<Events>("provenance/lineage", { uuid, limit: 100 });
  return (
    <div className="workspace">
      <div className="toolbar">
        <nav className="crumbs">
          <a href={linkTo("provenance")}>Provenance</a>
          <span aria-hidden>›</span>
          <code>{uuid}</code>
        </nav>
        {fetched.answer?.has_more && <span className="tag">The lineage has more events</span>}
      </div>
      <Loaded fetched={fetched}>
        {({ events }) =>
          events.length > 0 ? (
            <Tree key={uuid} {...{ events, uuid }} chosen={event} />
          ) : (
            <p className="empty">No event of this flowfile is retained.</p>
          )
        }
      </Loaded>
    </div>
  );
}
