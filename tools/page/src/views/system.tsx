import type { ReactElement } from "react";

import { grouped, relative, size, span } from "../format";
import { useApi, useHasRole } from "../hooks";
import { Loaded, Table } from "../parts/controls";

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
  "CPU time": span(it.cpu_seconds),
  Threads: grouped(it.threads),
  "Open files": grouped(it.open_files),
  Commits: grouped(it.commits),
  "Restarts after a failure": grouped(it.restarts),
});

export function System(): ReactElement {
  const fetched = useApi<Diagnostics>("diagnostics", {}, 2000);
  const counters = useApi<Record<string, number>>(useHasRole("operator") ? "counters" : undefined, {}, 2000).answer;
  return (
    <main className="page">
      <h1>System {fetched.answer && <small>Sluice {fetched.answer.sluice}</small>}</h1>
      <Loaded fetched={fetched}>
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
                Size: (it) => size(it.bytes),
                "Free on its disk": (it) => size(it.free_bytes),
              }}
            />
          </>
        )}
      </Loaded>
      {counters && (
        <>
          <h2>Counters</h2>
          <Table
            rows={Object.entries(counters)}
            empty="No UpdateCounter or script has counted anything."
            columns={{ Counter: ([name]) => name, Value: ([, value]) => grouped(value) }}
          />
        </>
      )}
    </main>
  );
}
