import type { ReactElement } from "react";

import { grouped, relative, size, span } from "../format";
import { linkTo } from "../hooks";
import { useLive } from "../live";
import { Table } from "../parts/controls";
import { NodeLink } from "../parts/nodes";
import type { Figures, Member } from "../types";

/** The totals have no node. */
type Row = { node?: Member; figures: Figures | null };

const tones = { connected: "good", draining: "warning", disconnected: "error" };

function State({ node }: { node: Member }): ReactElement {
  return (
    <>
      <span className={`tag ${tones[node.state]}`}>{node.state}</span>{" "}
      {node.primary && <span className="tag">primary</span>}
      {node.state === "disconnected" && node.last_heard && <small> last heard {relative(node.last_heard)}</small>}
    </>
  );
}

const figure = (text: (figures: Figures) => string) => (row: Row) =>
  row.figures && <span className="whole">{text(row.figures)}</span>;

const bothWays = (what: "flowfiles" | "messages" | "bytes", format: (number: number) => string) =>
  figure(({ exchange }) => `${format(exchange[`${what}_sent`])} / ${format(exchange[`${what}_received`])}`);

export function Nodes(): ReactElement | null {
  const cluster = useLive((live) => live.cluster);
  if (!cluster) return null;
  const rows: Row[] = [
    ...cluster.nodes.map((node) => ({ node, figures: node.statistics })),
    { figures: cluster.totals },
  ];
  return (
    <main className="page">
      <h1>
        Nodes <small>of {cluster.cluster}</small>
      </h1>
      <Table
        rows={rows}
        empty="There are none."
        columns={{
          Node: ({ node }) =>
            node ? (
              <>
                <NodeLink node={node} route={linkTo("nodes")} />{" "}
                {node.self && <small className="whole">this page</small>}
              </>
            ) : (
              <b>Total</b>
            ),
          State: ({ node }) => node && <State node={node} />,
          Address: ({ node }) => <span className="whole">{node?.address}</span>,
          "Flow version": ({ node }) => node?.flow_version,
          "In the flow": figure((it) => grouped(it.remaining)),
          "Busy, 5 min": figure((it) => span(it.processors.reduce((sum, { recent }) => sum + recent.busy_seconds, 0))),
          "Dead letters": figure((it) => grouped(it.dead_letters)),
          "Flowfiles out / in": bothWays("flowfiles", grouped),
          "Messages out / in": bothWays("messages", grouped),
          "Bytes out / in": bothWays("bytes", size),
        }}
      />
      <p className="summary">
        Each node counts from its own start. Out and in are between nodes. The total leaves out a node that does not
        answer.
      </p>
      {cluster.nodes.flatMap(({ name, statistics }) =>
        statistics?.troubles.map((it) => (
          <p key={name + it} className="notice error">
            {name}: {it}
          </p>
        )),
      )}
    </main>
  );
}
