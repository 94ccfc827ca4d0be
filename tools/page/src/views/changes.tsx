import { useState, type ReactElement } from "react";

import { call } from "../api";
import { clock } from "../format";
import { useAnswer } from "../hooks";
import { Action, Answered, Dialog, Diff, Table } from "../parts/controls";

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
  const asked = useAnswer<{ diff: string }>("flow/version", { number });
  const [overwrite, setOverwrite] = useState(false);
  return (
    <Dialog title={`Restore version ${number}`} onClose={onClose}>
      <Answered asked={asked}>{({ diff }) => <Diff text={diff} />}</Answered>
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
  const versions = useAnswer<{ versions: Version[]; more: boolean }>(
    "flow/versions",
    { limit: 10, below: belowVersion },
    2000,
  );
  const audit = useAnswer<{ entries: Entry[]; more: boolean }>("audit", { below: belowEntry }, 2000);
  return (
    <main className="page">
      <h1>Versions</h1>
      <Answered asked={versions}>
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
      </Answered>
      <h2>Audit log</h2>
      <Answered asked={audit}>
        {({ entries, more }) => (
          <>
            <Table
              rows={entries}
              empty="It is empty."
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
      </Answered>
      {restoring !== undefined && <Restore number={restoring} base={running} onClose={() => setRestoring(undefined)} />}
    </main>
  );
}
