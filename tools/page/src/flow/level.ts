// One group of a flow, or its top, as boxes and arrows.

import type { Json, JsonObject } from "../types";
import { isObject, listOf, membersOf, namesOf, textOf, valueAt, type Path } from "./document";

export type Point = { x: number; y: number };

export type Box = {
  id: string;
  kind: "processor" | "group" | "input" | "output" | "label";
  name: string;
  fullName: string;
  path: Path;
  json?: JsonObject; // nothing for a port that is only a name in a list
  position?: Point;
};

export type Arrow = { id: string; path: Path; source: Box; target: Box; from: string; to: string; on: string[] };

export type Level = {
  groups: string[];
  prefix: string;
  path: Path;
  body: JsonObject;
  file?: string; // the group file that it is in
  boxes: Box[];
  arrows: Arrow[];
};

export function pointOf(json: Json | undefined): Point | undefined {
  const [x, y] = listOf(json);
  return typeof x === "number" && typeof y === "number" ? { x, y } : undefined;
}

export const bodyOf = (group: JsonObject | undefined): JsonObject =>
  isObject(group?.body) ? group.body : (group ?? {});

function boxesOf(body: JsonObject, path: Path, prefix: string): Box[] {
  const box = (kind: Box["kind"], key: string, name: string): Box => {
    const found = valueAt(body, [key, name]);
    const json = isObject(found) ? found : undefined;
    return {
      id: `${kind}:${name}`,
      kind,
      name,
      fullName: prefix + name,
      path: [...path, key, name],
      json,
      position: pointOf(json?.position),
    };
  };
  return [
    ...listOf(body.labels).map((_, index) => box("label", "labels", String(index))),
    ...namesOf(body.inputs).map((name) => box("input", "inputs", name)),
    ...membersOf(body.processors).map(([name]) => box("processor", "processors", name)),
    ...membersOf(body.groups).map(([name]) => box("group", "groups", name)),
    ...namesOf(body.outputs).map((name) => box("output", "outputs", name)),
  ];
}

/** The wanted group, or the innermost of its parents that the document has. */
export function levelOf(document: JsonObject, wanted: string[]): Level {
  const level: Level = { groups: [], prefix: "", path: [], body: document, boxes: [], arrows: [] };
  for (const name of wanted) {
    const group = valueAt(level.body, ["groups", name]);
    if (!isObject(group)) break;
    level.groups.push(name);
    level.prefix += name + "/";
    level.path.push("groups", name, ...(group.body ? ["body"] : []));
    level.body = bodyOf(group);
    if (group.body) level.file = textOf(group.file);
  }
  level.boxes = boxesOf(level.body, level.path, level.prefix);

  const own = new Map(
    level.boxes.filter((it) => it.kind !== "label" && it.kind !== "group").map((it) => [it.name, it]),
  );
  const groups = level.boxes.filter((it) => it.kind === "group");
  const boxFor = (name: string): Box | undefined =>
    own.get(name) ?? groups.find((it) => name.startsWith(it.name + "/"));
  listOf(level.body.connections).forEach((json, index) => {
    const [from, to] = [textOf(valueAt(json, ["from"])), textOf(valueAt(json, ["to"]))];
    const [source, target] = [boxFor(from), boxFor(to)];
    if (!source || !target) return;
    const on = listOf(valueAt(json, ["on"])).map(textOf);
    const path = [...level.path, "connections", String(index)];
    level.arrows.push({
      id: `connection:${index}`,
      path,
      source,
      target,
      from: level.prefix + from,
      to: level.prefix + to,
      on,
    });
  });
  return level;
}
