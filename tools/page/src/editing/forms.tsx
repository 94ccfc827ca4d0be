// Forms made from a type's spec. Each change goes into the draft at once, and the server validates it.

import { useId, useState, type ReactElement } from "react";

import { isObject, listOf, membersOf, textOf, valueAt, type Path } from "../flow/document";
import type { Draft } from "../flow/draft";
import { oneOrList, terminating } from "../flow/edits";
import { levelOf, type Arrow, type Box, type Level } from "../flow/level";
import type { Json, Problem, Property, Spec } from "../types";

const mask = "********";

export const specOf = (json: Json | undefined, catalog: Spec[]): Spec | undefined =>
  catalog.find((it) => (it.full_name ?? it.type) === valueAt(json, ["type"]) || it.type === valueAt(json, ["type"]));

/** Whether a property may name a service of this type. */
function accepts(rules: FieldProps["rules"], service: Spec | undefined): boolean {
  const kinds = service ? [service.provides, ...service.also_provides] : [];
  return [rules.service, ...(rules.other_services ?? [])].some((it) => it && kinds.includes(it));
}

export function relationshipsOf(box: Box, draft: Draft, catalog: Spec[]): string[] {
  const fixed = specOf(box.json, catalog)
    ?.relationships.filter((it) => !it.conditional)
    .map((it) => it.name);
  return (valueAt(draft.relationships, [box.fullName]) as string[] | undefined) ?? fixed ?? [];
}

export function Problems({ problems }: { problems: Problem[] }): ReactElement {
  return (
    <>
      {problems.map((it, index) => (
        <p key={index} role="alert" className={`notice ${it.severity}`}>
          {it.message}
        </p>
      ))}
    </>
  );
}

export function Checks(props: {
  legend: string;
  names: string[];
  checked: string[];
  onChange: (checked: string[], name: string) => void;
}): ReactElement {
  const { names, checked } = props;
  const toggle = (name: string): void =>
    props.onChange(checked.includes(name) ? checked.filter((it) => it !== name) : [...checked, name], name);
  return (
    <fieldset className="checks">
      <legend>{props.legend}</legend>
      {names.map((it) => (
        <label key={it}>
          <input type="checkbox" checked={checked.includes(it)} onChange={() => toggle(it)} /> {it}
        </label>
      ))}
    </fieldset>
  );
}

type FieldProps = {
  draft: Draft;
  path: Path;
  rules: Partial<Property> & { name: string };
  problems?: Problem[];
  suggestions?: string[];
  keepsEmpty?: boolean;
};

function typed(text: string, type: string | undefined): Json | undefined {
  if (type === "integer" && /^(0|-?[1-9]\d{0,14})$/.test(text)) return Number(text);
  if (type === "boolean" && (text === "true" || text === "false")) return text === "true";
  return text === "" ? undefined : text;
}

export function Field({ draft, path, rules, problems = [], suggestions, keepsEmpty }: FieldProps): ReactElement {
  const id = useId();
  const value = textOf(valueAt(draft.document, path));
  const names = suggestions ?? (rules.type === "boolean" ? ["true", "false"] : []);
  const choices = [...(rules.choices ?? []), ...names.map((it) => ({ value: it, display_name: it }))];
  const common = {
    id,
    "aria-invalid": problems.some((it) => it.severity === "error"),
    "aria-describedby": id + "-help",
    onChange: (event: { target: { value: string } }) =>
      draft.edit([[path, typed(event.target.value, rules.type) ?? (keepsEmpty ? "" : undefined)]], path.join("\n")),
  };
  const typing = {
    value: value === mask ? "" : value,
    placeholder: value === mask ? "set, and not shown" : (rules.default ?? ""),
    spellCheck: false,
  };
  const byDefault = choices.find((it) => it.value === rules.default)?.display_name ?? rules.default;
  return (
    <div className="field">
      <label htmlFor={id}>{rules.name}</label>
      {rules.required && <span className="required">required</span>}
      {choices.length > 0 ? (
        <select {...common} value={value}>
          <option value="">{byDefault ? `${byDefault} (default)` : "Not set"}</option>
          {value !== "" && !choices.some((it) => it.value === value) && <option>{value}</option>}
          {choices.map((it) => (
            <option key={it.value} value={it.value}>
              {it.display_name}
            </option>
          ))}
        </select>
      ) : rules.secret ? (
        <input {...common} {...typing} type="password" autoComplete="new-password" />
      ) : (
        <textarea {...common} {...typing} rows={1} />
      )}
      <small id={id + "-help"}>{rules.summary?.replaceAll("`", "")}</small>
      <Problems
        problems={problems.map((it) => ({ ...it, message: it.message.replace(/^.*?, property ".*?": /, "") }))}
      />
    </div>
  );
}

/** Adds a member whose name the user picks. */
export function NewMember({ draft, path, noun }: { draft: Draft; path: Path; noun: string }): ReactElement {
  const [name, setName] = useState("");
  const add = (): void => {
    draft.edit([[[...path, name], ""]]);
    setName("");
  };
  return (
    <div className="row">
      <input
        aria-label={`Name of a new ${noun}`}
        placeholder={`New ${noun}`}
        value={name}
        onChange={(event) => setName(event.target.value)}
      />
      <button disabled={name === "" || valueAt(draft.document, [...path, name]) !== undefined} onClick={add}>
        Add {noun}
      </button>
    </div>
  );
}

type ComponentProps = { level: Level; draft: Draft; catalog: Spec[]; path: Path; problems: Problem[] };

/** Of a processor or a service. */
export function PropertiesForm({ level, draft, catalog, path, problems }: ComponentProps): ReactElement | null {
  const json = valueAt(draft.document, path);
  const spec = specOf(json, catalog);
  const given = membersOf(valueAt(json, ["properties"])).map(([name]) => name);
  // A dynamic property that is emptied is removed from the document, but must stay on the form.
  const [named, setNamed] = useState(given);
  if (given.some((it) => !named.includes(it))) setNamed([...new Set([...named, ...given])]);
  if (!spec) return null;

  const services = [...level.groups.keys(), level.groups.length].flatMap((depth) =>
    membersOf(levelOf(draft.document, level.groups.slice(0, depth)).body.services),
  );
  const own = named
    .filter((name) => !spec.properties.some((it) => it.name === name))
    .map((name) => ({ ...spec.dynamic_properties, name }));
  const all: FieldProps["rules"][] = [
    ...spec.properties.filter((it) => it.required),
    ...own,
    ...spec.properties.filter((it) => !it.required),
  ];
  const isAbout = (problem: Problem, name: string): boolean => problem.message.includes(`, property "${name}"`);
  return (
    <>
      <Problems problems={problems.filter((problem) => !all.some((it) => isAbout(problem, it.name)))} />
      <h3>Properties</h3>
      {spec.dynamic_properties && <NewMember draft={draft} path={[...path, "properties"]} noun="property" />}
      {all.map((rules) => (
        <Field
          key={rules.name}
          {...{ draft, rules }}
          path={[...path, "properties", rules.name]}
          problems={problems.filter((it) => isAbout(it, rules.name))}
          suggestions={
            rules.service
              ? services.filter(([, it]) => accepts(rules, specOf(it, catalog))).map(([name]) => name)
              : undefined
          }
        />
      ))}
    </>
  );
}

export function ProcessorForm(props: Omit<ComponentProps, "path"> & { box: Box }): ReactElement {
  const { box, draft, level, catalog } = props;
  const terminated = listOf(box.json?.terminate).map(textOf);
  const connected = level.arrows.filter((it) => it.source === box).flatMap((it) => it.on);
  const loose = [
    ...new Set([...relationshipsOf(box, draft, catalog).filter((it) => !connected.includes(it)), ...terminated]),
  ];
  const field = (key: string, rules: FieldProps["rules"], suggestions?: string[]): ReactElement => (
    <Field {...{ draft, rules, suggestions }} path={[...box.path, key]} />
  );
  return (
    <>
      {loose.length > 0 && (
        <Checks
          legend="Terminate"
          names={loose}
          checked={terminated}
          onChange={(now, name) => draft.edit(terminating(box, [name], now.includes(name)))}
        />
      )}
      <PropertiesForm {...props} path={box.path} />
      <h3>Running</h3>
      {field("every", {
        name: "Every",
        summary: "The time between scheduled runs, such as 10 sec.",
        default: specOf(box.json, catalog)?.default_every,
      })}
      {field("cron", { name: "Cron", summary: "Instead: the times of its turns, such as 0 0/5 * * * ?" })}
      {field("tasks", { name: "Tasks", type: "integer", default: "1" })}
      {field("disabled", { name: "Disabled", type: "boolean", default: "false" })}
      {field("primary_only", {
        name: "Primary only",
        type: "boolean",
        default: "false",
        summary: "In a cluster, it runs on one node.",
      })}
      {field("log_level", { name: "Log level" }, ["trace", "debug", "info", "warn", "error", "off"])}
      {field("comment", { name: "Comment" })}
    </>
  );
}

const strategies = {
  round_robin: "Round robin",
  least_loaded: "To the least loaded node",
  single_node: "All to one node",
  attribute: "By an attribute",
};

/** A strategy is a name, except that the one by attribute is an object. */
function BalanceForm({ arrow, draft }: { arrow: Arrow; draft: Draft }): ReactElement {
  const id = useId();
  const path = [...arrow.path, "balance"];
  const balance = valueAt(draft.document, path);
  const compress = [...arrow.path, "compress"];
  const choose = (strategy: string): void =>
    draft.edit(
      strategy === ""
        ? [
            [path, undefined],
            [compress, undefined],
          ]
        : [[path, strategy === "attribute" ? { attribute: "filename" } : strategy]],
    );
  return (
    <>
      <h3>In a cluster</h3>
      <div className="field">
        <label htmlFor={id}>Balance</label>
        <select
          id={id}
          value={isObject(balance) ? "attribute" : textOf(balance)}
          onChange={(event) => choose(event.target.value)}
        >
          <option value="">Stay on their node (default)</option>
          {Object.entries(strategies).map(([value, words]) => (
            <option key={value} value={value}>
              {words}
            </option>
          ))}
        </select>
      </div>
      {isObject(balance) && (
        <Field
          draft={draft}
          path={[...path, "attribute"]}
          rules={{ name: "Attribute", required: true, summary: "Flowfiles with the same value go to the same node." }}
          keepsEmpty
        />
      )}
      {balance !== undefined && (
        <Field
          draft={draft}
          path={compress}
          rules={{ name: "Compress", default: "none" }}
          suggestions={["none", "attributes", "all"]}
        />
      )}
    </>
  );
}

export function ConnectionForm({
  arrow,
  draft,
  catalog,
}: {
  arrow: Arrow;
  draft: Draft;
  catalog: Spec[];
}): ReactElement {
  const relationships = arrow.source.kind === "processor" ? relationshipsOf(arrow.source, draft, catalog) : [];
  const prioritizers = listOf(valueAt(draft.document, [...arrow.path, "prioritizers"])).map(textOf);
  const field = (key: string, rules: FieldProps["rules"]): ReactElement => (
    <Field {...{ draft, rules }} path={[...arrow.path, key]} />
  );
  return (
    <>
      {relationships.length > 0 && (
        <Checks
          legend="Relationships"
          names={[...new Set([...relationships, ...arrow.on])]}
          checked={arrow.on}
          onChange={(on) =>
            draft.edit([...terminating(arrow.source, on, false), [[...arrow.path, "on"], oneOrList(on)]])
          }
        />
      )}
      {field("max_count", {
        name: "Most flowfiles",
        type: "integer",
        default: "10000",
        summary: "Back pressure starts here. 0 is no limit.",
      })}
      {field("max_size", { name: "Most content", default: "1 GB" })}
      {field("expire_after", {
        name: "Expire after",
        summary: "Flowfiles that entered the flow longer ago are dropped.",
      })}
      <Checks
        legend={prioritizers.length > 1 ? `Order: ${prioritizers.join(", then ")}` : "Order"}
        names={["fifo", "oldest", "newest", "priority"]}
        checked={prioritizers}
        onChange={(all) => draft.edit([[[...arrow.path, "prioritizers"], all.length > 0 ? all : undefined]])}
      />
      <BalanceForm {...{ arrow, draft }} />
    </>
  );
}
