import type { ReactElement } from "react";

import { call, type Query } from "../api";
import { fillOf, queueOf } from "../canvas/arrows";
import type { Arrow } from "../flow/level";
import { counted, grouped, relative, short, size, span } from "../format";
import { linkTo, useHasRole } from "../hooks";
import { refreshLive, totalLag, useLive } from "../live";
import { Charts } from "../parts/charts";
import { Action, Facts, Table } from "../parts/controls";
import { ByNode, ThisNodeOnly, useThisNode } from "../parts/nodes";
import { Queued } from "../parts/queued";
import type { Figures, Load } from "../types";

const order = (what: string, to: Query) => (): Promise<void> =>
  call("POST", `processors/${what}`, to).then(refreshLive);
const loadText = (load: Load): string => `${grouped(load.count)} (${size(load.bytes)})`;

/** The empty name is the whole flow. */
export function GroupMonitor({ group }: { group: string }): ReactElement {
  const isMember = (it: { name: string }): boolean => group === "" || it.name.startsWith(group + "/");
  const members = useLive((live) => [...live.processors.values()].filter(isMember));
  const states = useLive((live) => live.statistics?.processors.filter(isMember).map((it) => it.state) ?? []);
  const isOperator = useHasRole("operator");
  const busiest = members
    .filter((it) => it.recent.busy_seconds >= 0.001)
    .sort((a, b) => b.recent.busy_seconds - a.recent.busy_seconds);
  return (
    <>
      {isOperator && <ThisNodeOnly>These buttons act on the node</ThisNodeOnly>}
      {isOperator && (
        <div className="row">
          <Action run={order("start", { group })} disabled={states.every((it) => it !== "stopped")}>
            Start all
          </Action>
          <Action run={order("stop", { group })} disabled={states.every((it) => it === "stopped")}>
            Stop all
          </Action>
        </div>
      )}
      <h3>Busiest in the last 5 minutes</h3>
      <Table
        rows={busiest.slice(0, 6)}
        empty="Nothing has run."
        columns={{
          Processor: (it) => it.name.slice(group === "" ? 0 : group.length + 1),
          Busy: (it) => span(it.recent.busy_seconds),
          Out: (it) => grouped(it.recent.out.count),
        }}
      />
    </>
  );
}

export function ProcessorMonitor({ name }: { name: string }): ReactElement | null {
  const now = useLive((live) => live.processors.get(name));
  const find = (figures?: Figures) => figures?.processors.find((it) => it.name === name);
  const here = useLive((live) => find(live.statistics));
  const isOperator = useHasRole("operator");
  if (!now || !here) return null;
  const to = { processor: name };
  const dead = now.total.dead_letters;
  return (
    <>
      <ThisNodeOnly>The buttons, messages, links, flowfiles and history here concern the node</ThisNodeOnly>
      {isOperator && (
        <div className="row">
          {here.state === "stopped" ? (
            <Action className="primary" run={order("start", to)}>
              Start
            </Action>
          ) : (
            <Action run={order("stop", to)}>Stop</Action>
          )}
          <Action run={order("run-once", to)} disabled={here.state !== "stopped"}>
            Run once
          </Action>
          <Action
            className="danger"
            run={order("terminate", to)}
            disabled={here.tasks_at_work === 0}
            confirm="This stops the processor and interrupts its tasks. What they have not finished stays queued."
          >
            Terminate
          </Action>
        </div>
      )}
      {now.state === "outage" && <p className="notice error">It cannot work, and keeps trying. {now.outage}</p>}
      {now.isHeldBack && <p className="notice warning">Back pressure: an outgoing queue is full.</p>}
      {now.bulletin?.message && !now.outage && <p className={`notice ${now.bulletin.level}`}>{now.bulletin.message}</p>}
      <Facts
        facts={{
          Now: `${short(now.inRate)}/s in, ${short(now.outRate)}/s out`,
          "In, 5 min": loadText(now.recent.in),
          "Out, 5 min": loadText(now.recent.out),
          "Busy, 5 min": span(now.recent.busy_seconds),
          "Active tasks":
            now.at_work_since && `${counted(now.tasks_at_work, "task")}, started ${relative(now.at_work_since)}`,
          Waiting: now.parked > 0 ? <a href={linkTo("waiting")}>{grouped(now.parked)}</a> : undefined,
          "Consumer lag": now.lags.length > 0 ? counted(totalLag(now), "message") : undefined,
          Dropped: now.dropped_messages === null ? undefined : counted(now.dropped_messages, "message"),
          "Dead letters":
            dead > 0 ? <a href={linkTo("dead-letters", to)}>{grouped(dead)} since the start</a> : undefined,
          Provenance: isOperator ? <a href={linkTo("provenance", to)}>Its events</a> : undefined,
        }}
      />
      {now.lags.length > 1 && (
        <Table
          rows={[...now.lags].sort((a, b) => b.messages - a.messages).slice(0, 12)}
          empty=""
          columns={{ "Furthest behind": (it) => it.name, Lag: (it) => grouped(it.messages) }}
        />
      )}
      <ByNode
        find={find}
        columns={{
          State: (it) => it.state,
          "Out, 5 min": (it) => grouped(it.recent.out.count),
          Waiting: (it) => grouped(it.parked),
        }}
      />
      {isOperator && here.parked > 0 && <Queued queue={`parked:${name}`} />}
      <Charts name={name} isQueue={false} />
    </>
  );
}

export function QueueMonitor({ arrow }: { arrow: Arrow }): ReactElement | null {
  const now = useLive((live) => queueOf(arrow, live));
  const find = (figures?: Figures) => figures?.queues.find((it) => it.name === now?.name);
  const isEmptyHere = useLive((live) => !find(live.statistics)?.queued.count);
  const node = useThisNode();
  const isOperator = useHasRole("operator");
  if (!now) return null;
  return (
    <>
      <progress className={now.full ? "full" : ""} value={fillOf(now)} aria-label="How full it is" />
      {now.full && <p className="notice warning">It is full, and holds back {now.from}.</p>}
      <Facts
        facts={{
          Queued: loadText(now.queued),
          Limit: `${now.max_count ? grouped(now.max_count) : "any number"} or ${now.max_bytes ? size(now.max_bytes) : "any size"}`,
          Now: `${short(now.rate)}/s`,
          "In, 5 min": loadText(now.recent.in),
        }}
      />
      <ByNode
        find={find}
        columns={{ Queued: (it) => loadText(it.queued), "In, 5 min": (it) => grouped(it.recent.in.count) }}
      />
      <ThisNodeOnly>The flowfiles, Purge and the history below concern the node</ThisNodeOnly>
      {isOperator && <Queued queue={now.name} />}
      {isOperator && !isEmptyHere && (
        <div className="row">
          <Action
            className="danger"
            run={() => call("POST", "queues/purge", { queue: now.name }).then(refreshLive)}
            confirm={`This deletes all that is in ${now.name}${node === undefined ? "" : ` on the node ${node}`}, permanently.`}
          >
            Purge
          </Action>
        </div>
      )}
      <Charts name={now.name} isQueue />
    </>
  );
}
