import { ReactFlowProvider, useReactFlow } from "@xyflow/react";
import { Fragment, useEffect, useMemo, useState, type KeyboardEvent, type ReactElement } from "react";

import { call } from "../api";
import { AddDialog, ApplyDialog, ConnectDialog } from "../editing/dialogs";
import { textOf } from "../flow/document";
import type { Draft } from "../flow/draft";
import { deleting } from "../flow/edits";
import { levelOf, type Box, type Level } from "../flow/level";
import { counted } from "../format";
import { go, linkTo, useApi, useHasRole, useRoute } from "../hooks";
import { Panel } from "../panels/panel";
import { Action } from "../parts/controls";
import { NodeChoice } from "../parts/nodes";
import type { RunningFlow, Spec } from "../types";
import { Drawing } from "./drawing";

type Props = { flow: RunningFlow; draft: Draft; onChanged: () => void };
type OpenDialog = { what: "processors" | "services" | "apply" } | { what: "connect"; source: string; target?: string };

// A name may hold any character but a control.
const separator = "\n";
const routeOf = (groups: string[]): Record<string, string> =>
  groups.length > 0 ? { group: groups.join(separator) } : {};

function Breadcrumbs({ level, name }: { level: Level; name: string }): ReactElement {
  return (
    <nav className="crumbs" aria-label="Groups">
      {[name, ...level.groups].map((it, depth) => (
        <Fragment key={depth}>
          {depth > 0 && <span aria-hidden>›</span>}
          <a href={linkTo("canvas", routeOf(level.groups.slice(0, depth)))}>{it}</a>
        </Fragment>
      ))}
    </nav>
  );
}

function ProcessorSearch({ level, onSelect }: { level: Level; onSelect: (id: string) => void }): ReactElement {
  const { fitView } = useReactFlow();
  const boxes = level.boxes.filter((it) => it.kind !== "label");
  const find = (name: string): void => {
    const box = boxes.find((it) => it.name === name);
    if (!box) return;
    onSelect(box.id);
    void fitView({ nodes: [box], maxZoom: 1 });
  };
  return (
    <>
      <input
        type="search"
        list="boxes"
        placeholder="Find…"
        aria-label="Find a processor"
        onChange={(event) => find(event.target.value)}
      />
      <datalist id="boxes">
        {boxes.map((it) => (
          <option key={it.id} value={it.name} />
        ))}
      </datalist>
    </>
  );
}

function Workspace({ flow, draft, onChanged, level }: Props & { level: Level }): ReactElement {
  const [selected, select] = useState<string>();
  const [asking, ask] = useState<OpenDialog>();
  const catalog = useApi<Spec[]>("catalog").answer ?? [];
  const isAdmin = useHasRole("admin");
  const isEditable = draft.isOpen && level.file === undefined;
  const errors = draft.problems.filter((it) => it.severity === "error").length;
  const enter = (group: Box): void => go("canvas", routeOf([...level.groups, group.name]));
  const close = (): void => ask(undefined);

  const { fitView } = useReactFlow();
  const parts = level.boxes.length + level.arrows.length;
  useEffect(() => {
    if (isEditable && parts < 100) void fitView({ maxZoom: 1.1 });
  }, [parts, isEditable, fitView]);

  const remove = (): void => {
    const what = [...level.boxes, ...level.arrows].find((it) => it.id === selected);
    if (what && isEditable && (!("kind" in what) || what.json)) draft.edit(deleting(level, what));
    select(undefined);
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.target instanceof Element && event.target.closest("input, textarea, select")) return;
    if (event.key === "Escape") select(undefined);
    if (event.key === "Delete") remove();
    if (event.key === "z" && (event.ctrlKey || event.metaKey)) draft.undo();
  };

  return (
    <div className="workspace" onKeyDown={onKeyDown} tabIndex={-1}>
      <div className="toolbar">
        <Breadcrumbs level={level} name={textOf(draft.document.name) || "Flow"} />
        {flow.file_has_changed && <span className="tag warning">The file has changed</span>}
        {flow.file_has_changed && isAdmin && (
          <Action run={() => call("POST", "flow/reload").then(onChanged)}>Reload</Action>
        )}
        {draft.isOpen && level.file !== undefined && <span className="tag">This group is edited in {level.file}</span>}
        <NodeChoice />
        <ProcessorSearch level={level} onSelect={select} />
        {isAdmin && !draft.isOpen && (
          <button
            disabled={flow.imported}
            title={flow.imported ? "Convert the NiFi file with `sluice import` to edit it" : undefined}
            onClick={draft.open}
          >
            Edit
          </button>
        )}
        {draft.isOpen && (
          <>
            {errors > 0 && (
              <button className="quiet danger" onClick={() => select(undefined)}>
                {counted(errors, "error")}
              </button>
            )}
            <button disabled={!isEditable} onClick={() => ask({ what: "processors" })}>
              Add processor
            </button>
            <button disabled={draft.steps === 0} onClick={draft.undo}>
              Undo
            </button>
            <button onClick={draft.discard}>Discard</button>
            <button
              className="primary"
              disabled={!draft.isChecked || errors > 0 || draft.steps === 0}
              onClick={() => ask({ what: "apply" })}
            >
              Apply…
            </button>
          </>
        )}
      </div>
      <div className={isEditable ? "drawing editing" : "drawing"}>
        <Drawing
          {...{ level, draft, isEditable, selected }}
          onSelect={select}
          onEnter={enter}
          onConnect={(source, target) => ask({ what: "connect", source, target })}
        />
      </div>
      <Panel
        key={selected}
        {...{ level, draft, catalog, isEditable, selected, select, enter, remove }}
        connect={(box) => ask({ what: "connect", source: box.id })}
        addService={() => ask({ what: "services" })}
      />
      {(asking?.what === "processors" || asking?.what === "services") && (
        <AddDialog {...{ level, draft, catalog }} kind={asking.what} onAdded={select} onClose={close} />
      )}
      {asking?.what === "connect" && (
        <ConnectDialog {...{ level, draft, catalog }} source={asking.source} target={asking.target} onClose={close} />
      )}
      {asking?.what === "apply" && <ApplyDialog draft={draft} file={flow.file} onApplied={onChanged} onClose={close} />}
    </div>
  );
}

export function Canvas(props: Props): ReactElement {
  const group = useRoute().query.get("group");
  const { document } = props.draft;
  const level = useMemo(() => levelOf(document, group?.split(separator) ?? []), [document, group]);
  return (
    <ReactFlowProvider key={level.prefix}>
      <Workspace {...props} level={level} />
    </ReactFlowProvider>
  );
}
