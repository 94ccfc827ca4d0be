import { useState, type ReactElement } from "react";

import { relative, size } from "../format";
import { useApi } from "../hooks";
import type { FlowFile } from "../types";
import { Loaded, Table } from "./controls";
import { FlowFileDialog } from "./flowfile";

/** The first flowfiles of a queue, or of what a processor has parked. */
export function Queued({ queue }: { queue: string }): ReactElement {
  const [limit, setLimit] = useState(6);
  const fetched = useApi<{ flowfiles: FlowFile[]; more: boolean }>("queues/flowfiles", { queue, limit }, 2000);
  const [opened, setOpened] = useState<FlowFile>();
  return (
    <section>
      <h3>
        {fetched.answer?.more ? "The first flowfiles" : "Flowfiles"}
        {fetched.answer?.more && limit < 600 && <button onClick={() => setLimit(limit * 10)}>More</button>}
      </h3>
      <Loaded fetched={fetched}>
        {({ flowfiles }) => (
          <Table
            rows={flowfiles}
            empty="It is empty."
            columns={{
              Filename: (it) => (
                <button className="link" onClick={() => setOpened(it)}>
                  {it.attributes.filename ?? it.uuid}
                </button>
              ),
              Size: (it) => <span className="whole">{size(it.size)}</span>,
              Entered: (it) => <span className="whole">{relative(it.entered)}</span>,
            }}
          />
        )}
      </Loaded>
      {opened && (
        <FlowFileDialog
          flowfile={opened}
          path="queues/content"
          query={{ what: queue, uuid: opened.uuid }}
          onClose={() => setOpened(undefined)}
        />
      )}
    </section>
  );
}
