import { useEffect, useRef, useState, type ReactElement, type ReactNode } from "react";

import { messageOf } from "../api";
import type { Fetched } from "../hooks";

export function Dialog(props: { title: string; onClose: () => void; children: ReactNode }): ReactElement {
  const element = useRef<HTMLDialogElement>(null);
  useEffect(() => {
    element.current?.showModal();
    element.current?.querySelector<HTMLElement>("input, select")?.focus();
  }, []);
  return (
    <dialog
      ref={element}
      aria-label={props.title}
      onClose={props.onClose}
      onKeyDown={(event) => event.stopPropagation()}
    >
      <header>
        <h2>{props.title}</h2>
        <button className="quiet" aria-label="Close" onClick={props.onClose}>
          ✕
        </button>
      </header>
      {props.children}
    </dialog>
  );
}

type ActionProps = {
  run: () => Promise<unknown>;
  confirm?: string;
  className?: string;
  disabled?: boolean;
  children: string;
};

/** A button that calls the API, and shows why if that fails. */
export function Action({ run, confirm, className, disabled, children }: ActionProps): ReactElement {
  const [phase, setPhase] = useState<"ready" | "asking" | "busy">("ready");
  const [error, setError] = useState<string>();
  const perform = (): void => {
    setPhase("busy");
    void run()
      .catch((failure: unknown) => setError(messageOf(failure)))
      .finally(() => setPhase("ready"));
  };
  return (
    <>
      <button
        className={className}
        disabled={disabled || phase === "busy"}
        onClick={confirm ? () => setPhase("asking") : perform}
      >
        {children}
      </button>
      {phase === "asking" && (
        <Dialog title={children} onClose={() => setPhase("ready")}>
          <p>{confirm}</p>
          <footer>
            <button onClick={() => setPhase("ready")}>Cancel</button>
            <button className="primary" onClick={perform}>
              {children}
            </button>
          </footer>
        </Dialog>
      )}
      {error && (
        <Dialog title="That did not work" onClose={() => setError(undefined)}>
          <p role="alert" className="notice error">
            {error}
          </p>
        </Dialog>
      )}
    </>
  );
}

export function Loaded<Answer>(props: {
  fetched: Fetched<Answer>;
  children: (answer: Answer) => ReactNode;
}): ReactNode {
  const { answer, error } = props.fetched;
  if (error)
    return (
      <p role="alert" className="notice error">
        {error}
      </p>
    );
  return answer === undefined ? <p className="empty">Loading…</p> : props.children(answer);
}

export function Facts(props: { facts: Record<string, ReactNode> }): ReactElement {
  return (
    <dl className="facts">
      {Object.entries(props.facts).map(
        ([name, value]) =>
          value !== undefined &&
          value !== null && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

export function Table<Row>(props: {
  rows: Row[];
  empty: string;
  columns: Record<string, (row: Row) => ReactNode>;
}): ReactElement {
  if (props.rows.length === 0) return <p className="empty">{props.empty}</p>;
  const columns = Object.entries(props.columns);
  return (
    <table>
      <thead>
        <tr>
          {columns.map(([name]) => (
            <th key={name}>{name}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {props.rows.map((row, index) => (
          <tr key={index}>
            {columns.map(([name, cell]) => (
              <td key={name}>{cell(row)}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function Diff(props: { text: string }): ReactElement {
  if (props.text === "") return <p className="empty">No value differs.</p>;
  return (
    <pre className="diff">
      {props.text
        .trimEnd()
        .split("\n")
        .map((line, index) => (line.startsWith("+") ? <ins key={index}>{line}</ins> : <del key={index}>{line}</del>))}
    </pre>
  );
}
