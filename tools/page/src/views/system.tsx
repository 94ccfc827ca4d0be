import type { ReactElement } from "react";

import { grouped, relative, size, span } from "../format";
import { useAnswer, useMay } from "../hooks";
import { Answered, Table } from "../parts/controls";

type Diagnostics = {
  sluice: string;
  started: string;
  resident_bytes: number;
  anonymous_bytes: number;
  threads: number;
  open_files: number;
  cpu_seconds: number;
  commits: number;
  restarts: number;
  repositories: { kind: string; path: string; bytes: number; free_bytes: number }[];
};

const tilesOf = (it: Diagnostics): Record<string, string> => ({
  Started: relative(it.started),
  Memory: size(it.anonymous_bytes),
  "With mapped files": size(it.resident_bytes),
  "Processor time": span(it.cpu_seconds),
  Threads: grouped(it.threads),
  "Open files": grouped(it.open_files),
  Commits: grouped(it.commits),
  "Restarts after a failure": grouped(it.restarts),
});

export function System(): ReactElement {
  const asked = useAnswer<Diagnostics>("diagnostics", {}, 2000);
  const counters = useAnswer<Record<string, number>>(useMay("operator") ? "counters" : undefined, {}, 2000).answer;
  return (
    <main className="page">
      <h1>System {asked.answer && <small>Sluice {asked.answer.sluice}</small>}</h1>
      <Answered asked={asked}>
        {(system) => (
          <>
            <dl className="tiles">
              {Object.entries(tilesOf(system)).map(([name, value]) => (
                <div key={name} className="card">
                  <dt>{name}</dt>
                  <dd>{value}</dd>
                </div>
              ))}
            </dl>
            <h2>Repositories</h2>
            <Table
              rows={system.repositories}
              empty="There are none."
              columns={{
                Kind: (it) => it.kind,
                Path: (it) => <code>{it.path}</code>,
                Takes: (it) => size(it.bytes),
                "Free on its disk": (it) => size(it.free_bytes),
              }}
            />
          </>
        )}
      </Answered>
      {counters && (
        <>
          <h2>Counters</h2>
          <Table
            rows={Object.entries(counters)}
            empty="No UpdateCounter has counted anything."
            columns={{ Counter: ([name]) => name, Value: ([, value]) => grouped(value) }}
          />
        </>
      )}
    </main>
  );
}
