import { useState, type FormEvent, type ReactElement } from "react";

import { namesOf, valueAt } from "../flow/document";
import type { Draft } from "../flow/draft";
import { connecting } from "../flow/edits";
import { bodyOf, type Box, type Level } from "../flow/level";
import { Action, Dialog, Diff } from "../parts/controls";
import type { Spec } from "../types";
import { Checks, Problems, relationshipsOf } from "./forms";

type Common = { level: Level; draft: Draft; catalog: Spec[]; onClose: () => void };

export function AddDialog(
  props: Common & { kind: "processors" | "services"; onAdded: (id: string) => void },
): ReactElement {
  const { level, draft, kind } = props;
  const [search, setSearch] = useState("");
  const [picked, pick] = useState<string>();
  const [typed, setTyped] = useState<string>();
  const has = (text: string): boolean => text.toLowerCase().includes(search.trim().toLowerCase());
  const all = props.catalog.filter((it) => (it.provides === null) === (kind === "processors"));
  const matches = [...all.filter((it) => has(it.type)), ...all.filter((it) => !has(it.type) && has(it.summary))];
  const type = (matches.find((it) => it.type === picked) ?? matches[0])?.type;

  const isTaken = (name: string): boolean => valueAt(level.body, [kind, name]) !== undefined;
  const stem = (type ?? "").replace(/([a-z])([A-Z])/g, "$1-$2").toLowerCase();
  let proposed = stem;
  for (let number = 2; isTaken(proposed); number++) proposed = `${stem}-${number}`;
  const name = (typed ?? proposed).trim();
  const noun = kind.slice(0, -1);

  const add = (event: FormEvent): void => {
    event.preventDefault();
    draft.edit([[[...level.path, kind, name], { type }]]);
    props.onAdded(`${noun}:${name}`);
    props.onClose();
  };
  return (
    <Dialog title={`Add a ${noun}`} onClose={props.onClose}>
      <form onSubmit={add}>
        <input
          type="search"
          placeholder="Search the catalogue"
          aria-label="Search the catalogue"
          value={search}
          onChange={(event) => setSearch(event.target.value)}
        />
        <div className="catalog" role="radiogroup" aria-label="Type">
          {matches.map((it) => (
            <label key={it.type}>
              <input type="radio" name="type" checked={it.type === type} onChange={() => pick(it.type)} />
              <strong>{it.type}</strong>
              <span>{it.summary.replaceAll("`", "")}</span>
            </label>
          ))}
        </div>
        <footer>
          <label>
            Name <input value={typed ?? proposed} onChange={(event) => setTyped(event.target.value)} />
          </label>
          {isTaken(name) && <span className="tag warning">taken</span>}
          <button className="primary" disabled={!type || name === "" || isTaken(name)}>
            Add
          </button>
        </footer>
      </form>
    </Dialog>
  );
}

/** The names by which a connection can begin or end at the box. */
function endsOf(box: Box, ports: "inputs" | "outputs"): string[] {
  if (box.kind === "group") return namesOf(bodyOf(box.json)[ports]).map((port) => `${box.name}/${port}`);
  return box.kind === "processor" || box.kind === (ports === "inputs" ? "output" : "input") ? [box.name] : [];
}

export function ConnectDialog(props: Common & { source: string; target?: string }): ReactElement | null {
  const { level, draft } = props;
  const source = level.boxes.find((it) => it.id === props.source);
  const starts = source ? endsOf(source, "outputs") : [];
  const targets = level.boxes.filter((it) => (props.target ?? it.id) === it.id);
  const ends = [...targets.filter((it) => it !== source), ...targets.filter((it) => it === source)].flatMap((it) =>
    endsOf(it, "inputs"),
  );
  const relationships = source?.kind === "processor" ? relationshipsOf(source, draft, props.catalog) : [];
  const [from, setFrom] = useState(starts[0] ?? "");
  const [to, setTo] = useState(ends[0] ?? "");
  const [on, setOn] = useState(
    relationships.length === 1 ? relationships : relationships.filter((it) => it === "success"),
  );
  if (!source) return null;
  // A script may declare them, and the check of a draft does not run it.
  const isTyped = source.kind === "processor" && relationships.length === 0;

  const connect = (event: FormEvent): void => {
    event.preventDefault();
    draft.edit(connecting(level, source, from, on, to));
    props.onClose();
  };
  const choice = (label: string, value: string, names: string[], set: (name: string) => void): ReactElement => (
    <label className="field">
      <span>{label}</span>
      <select value={value} onChange={(event) => set(event.target.value)}>
        {names.map((it) => (
          <option key={it}>{it}</option>
        ))}
      </select>
    </label>
  );
  return (
    <Dialog title={`Connect ${source.name}`} onClose={props.onClose}>
      <form onSubmit={connect}>
        {source.kind === "group" && choice("From", from, starts, setFrom)}
        {choice("To", to, ends, setTo)}
        {relationships.length > 0 && (
          <Checks legend="Relationships" names={relationships} checked={on} onChange={setOn} />
        )}
        {isTyped && (
          <label className="field">
            <span>Relationship</span>
            <input value={on[0] ?? ""} onChange={(event) => setOn(event.target.value ? [event.target.value] : [])} />
          </label>
        )}
        <footer>
          <button className="primary" disabled={!from || !to || (source.kind === "processor" && on.length === 0)}>
            Connect
          </button>
        </footer>
      </form>
    </Dialog>
  );
}

export function ApplyDialog(props: {
  draft: Draft;
  file: string;
  onApplied: () => void;
  onClose: () => void;
}): ReactElement {
  return (
    <Dialog title="Apply the changes" onClose={props.onClose}>
      <p>
        This rewrites <code>{props.file}</code>, and restarts only the processors that change.
      </p>
      <Diff text={props.draft.diff} />
      <Problems problems={props.draft.problems} />
      <footer>
        <Action className="primary" run={() => props.draft.apply().then(props.onApplied).then(props.onClose)}>
          Apply
        </Action>
      </footer>
    </Dialog>
  );
}
