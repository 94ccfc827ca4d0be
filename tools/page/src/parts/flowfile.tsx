import { useEffect, useState, type ReactElement, type ReactNode } from "react";

import { messageOf, queryText, request, type Query } from "../api";
import { clock, size } from "../format";
import { linkTo } from "../hooks";
import type { Attributes, FlowFile } from "../types";
import { Action, Dialog, Facts, Table } from "./controls";

const previewBytes = 64 * 1024;

export function AttributeTable({ attributes, before }: { attributes: Attributes; before?: Attributes }): ReactElement {
  const [now, old] = [new Map(Object.entries(attributes)), new Map(Object.entries(before ?? attributes))];
  const change = (name: string): string =>
    !now.has(name) ? "removed" : !old.has(name) ? "new" : `was ${old.get(name)}`;
  return (
    <Table
      rows={[...new Set([...now.keys(), ...old.keys()])].sort()}
      empty="It has no attributes."
      columns={{
        Attribute: (name) => <span className="key">{name}</span>,
        Value: (name) => (
          <>
            <code>{now.get(name)}</code>{" "}
            {now.get(name) !== old.get(name) && <span className="tag">{change(name)}</span>}
          </>
        ),
      }}
    />
  );
}

export function Content(props: { path: string; query: Query; size: number; filename?: string }): ReactElement {
  const [text, setText] = useState<string>();
  const [error, setError] = useState<string>();
  const start = props.path + queryText({ ...props.query, bytes: previewBytes });
  useEffect(() => {
    request("GET", start)
      .then((it) => it.text())
      .then(setText, (failure: unknown) => setError(messageOf(failure)));
  }, [start]);

  const download = async (): Promise<void> => {
    const link = document.createElement("a");
    link.href = URL.createObjectURL(await (await request("GET", props.path, props.query)).blob());
    link.download = props.filename ?? "content";
    link.click();
    URL.revokeObjectURL(link.href);
  };
  return (
    <section>
      <h3>
        Content, {props.size > previewBytes && `the first ${size(previewBytes)} of`} {size(props.size)}
        {text !== undefined && <Action run={download}>Download</Action>}
      </h3>
      {error ? (
        <p className="empty">{error}</p>
      ) : (
        text && (
          <pre className="content" tabIndex={0}>
            {text}
          </pre>
        )
      )}
    </section>
  );
}

type DialogProps = {
  flowfile: FlowFile;
  path: string;
  query: Query;
  facts?: Record<string, ReactNode>;
  onClose: () => void;
};

export function FlowFileDialog({ flowfile, path, query, facts, onClose }: DialogProps): ReactElement {
  const trace = <a href={linkTo("provenance", { lineage: flowfile.uuid })}>Trace it</a>;
  return (
    <Dialog title={flowfile.attributes.filename ?? flowfile.uuid} onClose={onClose}>
      <Facts facts={{ ...facts, "Entered the flow": clock(flowfile.entered), Lineage: trace }} />
      <AttributeTable attributes={flowfile.attributes} />
      <Content path={path} query={query} size={flowfile.size} filename={flowfile.attributes.filename} />
    </Dialog>
  );
}
