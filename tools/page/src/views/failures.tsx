import { useState, type ReactElement } from "react";

import { call, ApiError, type Query } from "../api";
import { clock, counted, relative } from "../format";
import { linkTo, useApi, useRoute } from "../hooks";
import { useLive } from "../live";
import { Action, Loaded, Table } from "../parts/controls";
import { FlowFileDialog } from "../parts/flowfile";
import type { DeadLetter } from "../types";

export function DeadLetters(): ReactElement {
  const processor = useRoute().query.get("processor");
  const fetched = useApi<{ dead_letters: DeadLetter[]; more: boolean }>(
    "dead-letters",
    { processor, limit: 100 },
    3000,
  );
  const [opened, setOpened] = useState<DeadLetter>();
  const act = (what: string, query: Query) => async (): Promise<void> => {
    const { left } = await call<{ left: number }>("POST", `dead-letters/${what}`, query);
    fetched.refresh();
    if (left > 0)
      throw new ApiError(
        409,
        `Not replayed: ${counted(left, "dead letter")} of a source, or of a processor that was removed. Use \`sluice dead-letters replay --to\`.`,
      );
  };
  const isEmpty = !fetched.answer?.dead_letters.length;
  const all = { processor, all: true };
  return (
    <main className="page">
      <h1>
        Dead letters{" "}
        {processor && (
          <small>
            of {processor} · <a href={linkTo("dead-letters")}>show all</a>
          </small>
        )}
        <Action
          className="primary"
          disabled={isEmpty}
          run={act("replay", all)}
          confirm="Each goes back to the processor where it failed."
        >
          Replay all
        </Action>
        <Action className="danger" disabled={isEmpty} run={act("purge", all)} confirm="This deletes them permanently.">
          Purge all
        </Action>
      </h1>
      <Loaded fetched={fetched}>
        {({ dead_letters, more }) => (
          <>
            <Table
              rows={dead_letters}
              empty="There are no dead letters."
              columns={{
                Failed: (it) => <span className="whole">{relative(it.failed)}</span>,
                Processor: (it) => it.processor,
                Filename: (it) => (
                  <button className="link" onClick={() => setOpened(it)}>
                    {it.attributes.filename ?? it.uuid}
                  </button>
                ),
                Reason: (it) => it.reason,
                Action: (it) => <Action run={act("replay", { uuid: it.uuid })}>Replay</Action>,
              }}
            />
            {more && <p className="empty">These are the oldest 100.</p>}
          </>
        )}
      </Loaded>
      {opened && (
        <FlowFileDialog
          flowfile={opened}
          path="dead-letters/content"
          query={{ uuid: opened.uuid }}
          onClose={() => setOpened(undefined)}
          facts={{ Processor: opened.processor, Reason: opened.reason }}
        />
      )}
    </main>
  );
}

export function Bulletins(): ReactElement {
  const bulletins = useLive((live) => live.bulletins);
  return (
    <main className="page">
      <h1>
        Bulletins <small>the last 20 warnings and errors of each processor</small>
      </h1>
      <Table
        rows={bulletins.toReversed()}
        empty="Nothing has gone wrong."
        columns={{
          Time: (it) => <span className="whole">{clock(it.time)}</span>,
          Level: (it) => <span className={`tag ${it.level}`}>{it.level}</span>,
          Processor: (it) => it.processor ?? "the engine",
          Message: (it) => it.message ?? <small>only operators see it</small>,
        }}
      />
    </main>
  );
}
