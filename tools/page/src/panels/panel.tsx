// The side panel of the canvas. It shows the selected component, and in a draft edits it.

import type { ReactElement, ReactNode } from "react";

import { ConnectionForm, Field, NewMember, Problems, ProcessorForm, PropertiesForm, specOf } from "../editing/forms";
import { isObject, membersOf, textOf, valueAt } from "../flow/document";
import { problemsOf, type Draft } from "../flow/draft";
import type { Arrow, Box, Level } from "../flow/level";
import { Facts } from "../parts/controls";
import type { Json, Spec } from "../types";
import { GroupMonitor, ProcessorMonitor, QueueMonitor } from "./watching";

type Props = {
  level: Level;
  draft: Draft;
  catalog: Spec[];
  isEditable: boolean;
  selected?: string;
  select: (id: string | undefined) => void;
  enter: (group: Box) => void;
  connect: (source: Box) => void;
  remove: () => void;
  addService: () => void;
};

function Frame(props: { title: string; kind?: string; summary?: string; children: ReactNode }): ReactElement {
  return (
    <aside className="panel" aria-label="Details">
      <h2>{props.title}</h2>
      {props.kind && <p className="kind">{props.kind}</p>}
      {props.summary && <p className="summary">{props.summary.replaceAll("`", "")}</p>}
      {props.children}
    </aside>
  );
}

function Values({ title, json }: { title: string; json: Json | undefined }): ReactElement | null {
  const members = membersOf(json).map(([name, value]): [string, ReactNode] => [name, <code>{textOf(value)}</code>]);
  return members.length === 0 ? null : (
    <section>
      <h3>{title}</h3>
      <Facts facts={Object.fromEntries(members)} />
    </section>
  );
}

function BoxPanel({ box, ...props }: Props & { box: Box }): ReactElement {
  const spec = specOf(box.json, props.catalog);
  const problems = problemsOf(props.draft.problems, box.kind, box.fullName);
  return (
    <Frame title={box.name} kind={spec?.type ?? box.kind} summary={textOf(box.json?.comment) || spec?.summary}>
      <div className="row">
        {box.kind === "group" && (
          <button className="primary" onClick={() => props.enter(box)}>
            Step into
          </button>
        )}
        {props.isEditable && box.kind !== "output" && <button onClick={() => props.connect(box)}>Connect…</button>}
        {props.isEditable && box.json && (
          <button className="danger" onClick={props.remove}>
            Delete
          </button>
        )}
      </div>
      {props.isEditable && box.kind === "processor" ? (
        <ProcessorForm {...props} {...{ box, problems }} />
      ) : (
        <>
          <Problems problems={problems} />
          {box.kind === "group" ? <GroupMonitor group={box.fullName} /> : <ProcessorMonitor name={box.fullName} />}
          <Values title="Properties" json={box.json?.properties} />
        </>
      )}
    </Frame>
  );
}

function ArrowPanel({ arrow, ...props }: Props & { arrow: Arrow }): ReactElement {
  return (
    <Frame title={`${arrow.source.name} → ${arrow.target.name}`} kind={arrow.on.join(", ")}>
      {props.isEditable ? (
        <>
          <div className="row">
            <button className="danger" onClick={props.remove}>
              Delete
            </button>
          </div>
          <ConnectionForm {...props} arrow={arrow} />
        </>
      ) : (
        <QueueMonitor arrow={arrow} />
      )}
    </Frame>
  );
}

function ServicePanel({ name, ...props }: Props & { name: string }): ReactElement {
  const { level, draft } = props;
  const path = [...level.path, "services", name];
  const json = valueAt(draft.document, path);
  const spec = specOf(json, props.catalog);
  const remove = (): void => {
    draft.edit([[path, undefined]]);
    props.select(undefined);
  };
  return (
    <Frame title={name} kind={spec?.type} summary={spec?.summary}>
      {props.isEditable ? (
        <>
          <div className="row">
            <button className="danger" onClick={remove}>
              Delete
            </button>
          </div>
          <PropertiesForm
            {...props}
            path={path}
            problems={problemsOf(draft.problems, "service", level.prefix + name)}
          />
        </>
      ) : (
        <Values title="Properties" json={valueAt(json, ["properties"])} />
      )}
    </Frame>
  );
}

function LevelPanel({ level, draft, isEditable, select, addService }: Props): ReactElement {
  const services = membersOf(level.body.services);
  const parameters = [...level.path, "parameters"];
  return (
    <Frame title={level.groups.at(-1) ?? (textOf(level.body.name) || "Flow")} summary={textOf(level.body.description)}>
      <Problems problems={draft.problems} />
      {!isEditable && <GroupMonitor group={level.groups.join("/")} />}
      {(services.length > 0 || isEditable) && (
        <h3>Services {isEditable && <button onClick={addService}>Add service</button>}</h3>
      )}
      {services.map(([name, json]) => (
        <p key={name}>
          <button className="link" onClick={() => select(`service:${name}`)}>
            {name}
          </button>{" "}
          <small>{textOf(valueAt(json, ["type"]))}</small>
        </p>
      ))}
      {isEditable ? (
        <>
          <h3>Parameters, unless the command line sets them</h3>
          {membersOf(level.body.parameters).map(([name, json]) => (
            <Field
              key={name}
              draft={draft}
              path={[...parameters, name, ...(isObject(json) ? ["value"] : [])]}
              rules={{ name }}
              keepsEmpty
            />
          ))}
          <NewMember draft={draft} path={parameters} noun="parameter" />
        </>
      ) : (
        <Values title="Parameters, as in the file" json={level.body.parameters} />
      )}
    </Frame>
  );
}

export function Panel(props: Props): ReactElement {
  const { level, selected } = props;
  const box = level.boxes.find((it) => it.id === selected);
  const arrow = level.arrows.find((it) => it.id === selected);
  const [service] = membersOf(level.body.services).find(([name]) => `service:${name}` === selected) ?? [];
  if (box) return <BoxPanel {...props} box={box} />;
  if (arrow) return <ArrowPanel {...props} arrow={arrow} />;
  return service !== undefined ? <ServicePanel {...props} name={service} /> : <LevelPanel {...props} />;
}
