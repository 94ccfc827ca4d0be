import { useState, type ReactElement } from "react";

import { call } from "../api";
import { clock } from "../format";
import { useApi } from "../hooks";
import { Action, Loaded, Dialog, Diff, Table } from "../parts/controls";

type Version = { number: number; time: string; user: string; action: string };
type Entry = {
  id: number;
  time: string;
  user: string | null;
  address: string | null;
  action: string;
  subject: string | null;
  version: number | null;
  diff: string | null;
};

function Restore({ number, base, onClose }: { number: number; base: number; onClose: () => void }): ReactElement {
  const fetched = useApi<{ diff: string }>("flow/version", { number });
  const [overwrite, setOverwrite] = useState(false);
  return (
    <Dialog title={`Restore version ${number}`} onClose={onClose}>
      <Loaded fetched={fetched}>{({ diff }) => <Diff text={diff} />}</Loaded>
      <footer>
        <label>
          <input type="checkbox" checked={overwrite} onChange={() => setOverwrite(!overwrite)} /> Overwrite edits to the
          files, and keep them as a version
        </label>
        <Action className="primary" run={() => call("POST", "flow/restore", { number, base, overwrite }).then(onClose)}>
          Restore
        </Action>
      </footer>
    </Dialog>
  );
}

export function Changes({ running }: { running: number }): ReactElement {
  const [belowVersion, setBelowVersion] = useState<number>();
  const [belowEntry, setBelowEntry] = useState<number>();
  const [restoring, setRestoring] = useState<number>();
  const versions = useApi<{ versions: Version[]; more: boolean }>(
    "flow/versions",
    { limit: 10, below: belowVersion },
    2000,
  );
  const audit = useApi<{ entries: Entry[]; more: boolean }>("audit", { below: belowEntry }, 2000);
  return (
    <main className="page">
      <h1>Versions</h1>
      <Loaded fetched={versions}>
        {({ versions, more }) => (
          <>
            <Table
              rows={versions}
              empty="There are none."
              columns={{
                Version: (it) => it.number,
                Time: (it) => clock(it.time),
                Who: (it) => it.user,
                How: (it) => it.action,
                State: (it) =>
                  it.number === running ? (
                    <span className="tag good">running</span>
                  ) : (
                    <button onClick={() => setRestoring(it.number)}>Restore…</button>
                  ),
              }}
            />
            {more && (
              <p>
                <button className="link" onClick={() => setBelowVersion(versions.at(-1)?.number)}>
                  Older versions
                </button>
              </p>
            )}
          </>
        )}
      </Loaded>
      <h2>Audit log</h2>
      <Loaded fetched={audit}>
        {({ entries, more }) => (
          <>
            <Table
              rows={entries}
              empty="The audit log is empty."
              columns={{
                Time: (it) => <span className="whole">{clock(it.time)}</span>,
                Who: (it) => (
                  <>
                    {it.user} <small>{it.address}</small>
                  </>
                ),
                Action: (it) => (
                  <span className="whole">
                    {it.action}
                    {it.version !== null && `, version ${it.version}`}
                  </span>
                ),
                What: (it) => (
                  <>
                    {it.subject}
                    {it.diff && <Diff text={it.diff} />}
                  </>
                ),
              }}
            />
            {more && (
              <p>
                <button className="link" onClick={() => setBelowEntry(entries.at(-1)?.id)}>
                  Older entries
                </button>
              </p>
            )}
          </>
        )}
      </Loaded>
      {restoring !== undefined && <Restore number={restoring} base={running} onClose={() => setRestoring(undefined)} />}
    </main>
  );
}
