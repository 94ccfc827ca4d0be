import type { FormEvent, ReactElement } from "react";

import { clock, size } from "../format";
import { go, linkTo, useApi, useRoute } from "../hooks";
import { Loaded, Table } from "../parts/controls";
import type { Events } from "../types";
import { Lineage } from "./lineage";

const filters = {
  filename: ["Filename", ""],
  processor: ["Processor", ""],
  attr: ["Attribute", "name=value"],
  kind: ["Kind", "RECEIVE"],
  uuid: ["Uuid", ""],
  since: ["Since", "10 min"],
};

function Search({ query }: { query: Record<string, string> }): ReactElement {
  const fetched = useApi<Events>("provenance", { ...query, limit: 100 });
  const search = (event: FormEvent<HTMLFormElement>): void => {
    event.preventDefault();
    const given = [...new FormData(event.currentTarget)].filter(([, value]) => value !== "");
    go("provenance", Object.fromEntries(given) as Record<string, string>);
    fetched.refresh();
  };
  return (
    <main className="page">
      <h1>Provenance</h1>
      <form className="filters" onSubmit={search}>
        {Object.entries(filters).map(([name, [label, placeholder]]) => (
          <label key={name + query[name]} className="field">
            <span>{label}</span>
            <input {...{ name, placeholder }} defaultValue={query[name]} />
          </label>
        ))}
        <button className="primary">Search</button>
      </form>
      <Loaded fetched={fetched}>
        {({ events, has_more }) => (
          <>
            <Table
              rows={events.toReversed()}
              empty="No event matches."
              columns={{
                Time: (it) => <span className="whole">{clock(it.time)}</span>,
                Kind: (it) => <span className="tag">{it.kind}</span>,
                Processor: (it) => it.processor,
                Filename: (it) => it.after.attributes.filename,
                Size: (it) => <span className="whole">{size(it.after.size)}</span>,
                Details: (it) => [it.relationship, it.details].filter((text) => text).join(", "),
                Lineage: (it) => <a href={linkTo("provenance", { lineage: it.uuid, event: it.id })}>Trace</a>,
              }}
            />
            {has_more && (
              <p>
                <a href={linkTo("provenance", { ...query, below: events[0]?.id })}>Older events</a>
              </p>
            )}
          </>
        )}
      </Loaded>
    </main>
  );
}

export function Provenance(): ReactElement {
  const { query } = useRoute();
  const uuid = query.get("lineage");
  return uuid ? <Lineage uuid={uuid} event={query.get("event")} /> : <Search query={Object.fromEntries(query)} />;
}
