// Finding things in a flow's document, and saying how it is to change.

import type { Json, JsonObject, Operation } from "../types";

export type Path = string[];

export function valueAt(json: Json | undefined, path: Path): Json | undefined {
  return path.reduce<Json | undefined>(
    (outer, key) =>
      typeof outer === "object" && outer !== null && Object.hasOwn(outer, key) ? (outer as JsonObject)[key] : undefined,
    json,
  );
}

export const isObject = (json: Json | undefined): json is JsonObject =>
  typeof json === "object" && json !== null && !Array.isArray(json);
export const membersOf = (json: Json | undefined): [string, Json | undefined][] =>
  isObject(json) ? Object.entries(json) : [];
export const listOf = (json: Json | undefined): Json[] =>
  Array.isArray(json) ? json : json === undefined ? [] : [json];
export const textOf = (json: Json | undefined): string =>
  json === undefined ? "" : typeof json === "object" ? JSON.stringify(json) : String(json);

/** Ports are a list of names, or an object. */
export const namesOf = (json: Json | undefined): string[] =>
  isObject(json) ? Object.keys(json) : listOf(json).map(textOf);

const pointer = (path: Path): string =>
  path.map((key) => "/" + key.replaceAll("~", "~0").replaceAll("/", "~1")).join("");

/** With the objects on the way that are missing. The key `-` appends to a list, and `undefined` removes. */
export function setting(document: JsonObject, path: Path, value: Json | undefined): Operation[] {
  if (value === undefined) return valueAt(document, path) === undefined ? [] : [{ op: "remove", path: pointer(path) }];
  const [outer, key] = [path.slice(0, -1), path.at(-1) ?? ""];
  if (valueAt(document, outer) !== undefined) return [{ op: "add", path: pointer(path), value }];
  return setting(document, outer, key === "-" && outer.at(-1) === "connections" ? [value] : { [key]: value });
}

/** The server does the same to the file's text. */
export function patched(document: JsonObject, operations: Operation[]): JsonObject {
  const copy = structuredClone(document);
  for (const operation of structuredClone(operations)) {
    const path = operation.path
      .split("/")
      .slice(1)
      .map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
    const key = path.pop() ?? "";
    const outer = valueAt(copy, path);
    if (Array.isArray(outer)) {
      if (operation.op === "add") outer.push(operation.value);
      else outer.splice(Number(key), 1);
    } else if (isObject(outer)) {
      if (operation.op === "add") outer[key] = operation.value;
      else delete outer[key];
    }
  }
  return copy;
}
