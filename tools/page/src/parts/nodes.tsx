// The parts of the web UI that show cluster nodes. On a standalone node they render nothing.

import type { ReactElement, ReactNode } from "react";

import { chooseNode, useLive } from "../live";
import type { Figures, Member } from "../types";
import { Table } from "./controls";

/** The name of the node that serves the page. */
export const useThisNode = (): string | undefined => useLive((live) => live.statistics?.node ?? undefined);

/** The node's name, as a link to the same view in that node's web UI. */
export function NodeLink({
  node,
  route = location.hash,
}: {
  node: Pick<Member, "name" | "page" | "self">;
  route?: string;
}): ReactElement {
  const isLinked = !node.self && /^https?:\/\//.test(node.page ?? "");
  return isLinked ? <a href={`${node.page}/${route}`}>{node.name}</a> : <b>{node.name}</b>;
}

/** `children` begins a sentence that the node's name ends. */
export function ThisNodeOnly({ children }: { children: string }): ReactElement | null {
  const nodes = useLive((live) => live.cluster?.nodes.map(({ name, page, self }) => ({ name, page, self })));
  if (!nodes) return null;
  const others = nodes.filter((it) => !it.self);
  return (
    <p className="notice scope" role="note">
      {children} <b>{nodes.find((it) => it.self)?.name}</b> alone.{others.length > 0 && " The other nodes:"}
      {others.map((it) => (
        <NodeLink key={it.name} node={it} />
      ))}
    </p>
  );
}

export function NodeChoice(): ReactElement | null {
  const { nodes, chosen } = useLive((live) => ({
    nodes: live.cluster?.nodes.map((it) => ({ name: it.name, answers: it.statistics !== null })),
    chosen: live.chosen,
  }));
  if (!nodes) return null;
  const answering = nodes.filter((it) => it.answers).length;
  return (
    <select
      aria-label="Whose figures"
      value={chosen ?? ""}
      onChange={(event) => chooseNode(event.target.value || undefined)}
    >
      <option value="">
        {answering === nodes.length ? "Totals of all nodes" : `Totals of ${answering} of ${nodes.length} nodes`}
      </option>
      {nodes.map((it) => (
        <option key={it.name} value={it.name} disabled={!it.answers}>
          Node {it.name}
        </option>
      ))}
    </select>
  );
}

/** A row for each node in whose figures `find` finds something. */
export function ByNode<Found>(props: {
  find: (figures: Figures) => Found | undefined;
  columns: Record<string, (found: Found) => ReactNode>;
}): ReactElement | null {
  const rows = useLive((live) =>
    live.cluster?.nodes.flatMap(({ name, page, self, statistics }) => {
      const found = statistics && props.find(statistics);
      return found ? [{ node: { name, page, self }, found }] : [];
    }),
  );
  if (!rows) return null;
  const cells = Object.entries(props.columns).map(
    ([name, cell]) => [name, (row: { found: Found }) => cell(row.found)] as const,
  );
  return (
    <section aria-label="By node">
      <h3>By node</h3>
      <Table
        rows={rows}
        empty="No node has it."
        columns={{ Node: (it) => <NodeLink node={it.node} />, ...Object.fromEntries(cells) }}
      />
    </section>
  );
}
