import type { ReactElement, ReactNode } from "react";

import { call } from "../api";
import { counted, grouped, relative, size } from "../format";
import { linkTo, useApi } from "../hooks";
import { useLive } from "../live";
import { Action, Loaded, Table } from "../parts/controls";
import type { Statistics, Status, Waiter } from "../types";
import { causeIn, causesAmong, upstreamOf, type Cause } from "./causes";

type CardProps = {
  title: string;
  uuid: string | null;
  done: number;
  whole: number | null;
  facts: (string | null)[];
  causes: Cause[];
  children?: ReactNode;
};

function Card({ title, uuid, done, whole, facts, causes, children }: CardProps): ReactElement {
  return (
    <article className="card">
      <h3>
        {uuid ? <a href={linkTo("provenance", { lineage: uuid })}>{title}</a> : title}
        <span className="amount">
          {grouped(done)}
          {whole !== null && ` of ${grouped(whole)}`}
        </span>
      </h3>
      {whole !== null && (
        <progress
          className={causes.some((it) => it.isFault) ? "full" : ""}
          value={done}
          max={whole}
          aria-label={title}
        />
      )}
      <p className="summary">{facts.filter((it) => it).join(" · ")}</p>
      {causes.map((it, index) => (
        <p key={index} className={it.isFault ? "notice warning" : "notice"}>
          {it.text}
        </p>
      ))}
      {children}
    </article>
  );
}

function Release({ waiter, onDone }: { waiter: Waiter; onDone: () => void }): ReactElement {
  const query = { signal: waiter.signal, service: waiter.service, counter: waiter.counter ?? "", value: waiter.target };
  return (
    <Action
      run={() => call("POST", "signals/set", query).then(onDone)}
      confirm={`This sets the count of ${waiter.signal} to ${grouped(waiter.target)}, as if every signal had arrived.`}
    >
      Release
    </Action>
  );
}

function Cards({
  status,
  statistics,
  refresh,
}: {
  status: Status;
  statistics: Statistics;
  refresh: () => void;
}): ReactElement {
  const notifiers = upstreamOf(
    statistics.processors.filter((it) => it.sends_signals).map((it) => it.name),
    statistics,
  );
  const sum = (counts: Record<string, number>): number => Object.values(counts).reduce((a, b) => a + b, 0);
  const missing = (fragments: string | null): string | null => fragments && `missing fragments ${fragments}`;
  if (status.waiters.length + status.ancestors.length + status.bins.length === 0)
    return <p className="empty">Nothing is waiting.</p>;
  return (
    <div className="cards">
      {status.waiters.map((it) => (
        <Card
          key={it.processor + it.uuid}
          title={it.flowfiles > 1 ? counted(it.flowfiles, "flowfile") : it.filename}
          uuid={it.uuid}
          done={it.count}
          whole={it.target}
          facts={[
            `in ${it.processor}`,
            `signal ${it.signal}`,
            it.counter && `counter ${it.counter}`,
            missing(it.missing_fragments),
            `expires ${relative(it.expires)}`,
          ]}
          causes={causesAmong(notifiers, it.processor, status, statistics)}
        >
          <Release waiter={it} onDone={refresh} />
        </Card>
      ))}
      {status.ancestors.map((it) => (
        <Card
          key={it.processor + it.uuid}
          title={it.filename}
          uuid={it.uuid}
          done={sum(it.ended)}
          whole={sum(it.ended) + sum(it.stragglers)}
          facts={[
            `in ${it.processor}, for its descendants so far`,
            it.failed > 0 ? `${grouped(it.failed)} failed` : null,
            `expires ${relative(it.expires)}`,
          ]}
          causes={status.queues.flatMap((queue) =>
            it.stragglers[queue.name] ? [causeIn({ ...queue, count: it.stragglers[queue.name] ?? 0 }, status)] : [],
          )}
        />
      ))}
      {status.bins.map((it, index) => (
        <Card
          key={index}
          title={`A bin of ${it.processor}`}
          uuid={it.first_uuid}
          done={it.count}
          whole={it.fragment_count}
          facts={[size(it.bytes), `opened ${relative(it.opened)}`, missing(it.missing_fragments)]}
          causes={causesAmong(upstreamOf([it.processor], statistics), it.processor, status, statistics)}
        />
      ))}
    </div>
  );
}

type Signal = { signal: string; counters: Record<string, number>; waiting: number; changed: string | null };

export function Waiting(): ReactElement {
  const fetched = useApi<Status>("status", { limit: 50 }, 1500);
  const signals = useApi<{ signals: Signal[] }>("signals", {}, 3000);
  const statistics = useLive((live) => live.statistics);
  const gone = fetched.answer?.queues.filter((it) => it.gone) ?? [];
  return (
    <main className="page">
      <h1>Waiting {fetched.answer?.more && <small>the 50 of each kind that expire first</small>}</h1>
      {gone.map((it) => (
        <p key={it.name} className="notice warning">
          {it.name} has gone from the flow, and keeps {counted(it.count, "flowfile")}. <code>sluice queue move</code>{" "}
          sends them on.
        </p>
      ))}
      <Loaded fetched={fetched}>
        {(status) => statistics && <Cards {...{ status, statistics }} refresh={fetched.refresh} />}
      </Loaded>
      <h2>Signals</h2>
      <Loaded fetched={signals}>
        {(answer) => (
          <Table
            rows={answer.signals}
            empty="There are no signals."
            columns={{
              Signal: (it) => <code>{it.signal}</code>,
              Counters: (it) =>
                Object.entries(it.counters)
                  .map(([name, count]) => `${name} = ${grouped(count)}`)
                  .join(", "),
              Waiting: (it) => grouped(it.waiting),
              Changed: (it) => it.changed && relative(it.changed),
            }}
          />
        )}
      </Loaded>
    </main>
  );
}
