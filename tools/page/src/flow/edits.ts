import type { JsonObject } from "../types";
import { listOf, textOf } from "./document";
import type { Edits } from "./draft";
import type { Arrow, Box, Level } from "./level";

export function terminating(box: Box, relationships: string[], isTerminated: boolean): Edits {
  const before = listOf(box.json?.terminate).map(textOf);
  const after = [...before.filter((it) => !relationships.includes(it)), ...(isTerminated ? relationships : [])];
  return after.length === before.length ? [] : [[[...box.path, "terminate"], after.length > 0 ? after : undefined]];
}

export const oneOrList = (names: string[]): string | string[] => (names.length === 1 ? (names[0] ?? "") : names);

/** `from` and `to` are as the file spells them. */
export function connecting(level: Level, source: Box, from: string, on: string[], to: string): Edits {
  const connection: JsonObject = on.length > 0 ? { from, on: oneOrList(on), to } : { from, to };
  return [...terminating(source, on, false), [[...level.path, "connections", "-"], connection]];
}

/** Deleting a box also deletes its arrows. */
export function deleting(level: Level, what: Box | Arrow): Edits {
  const arrows = level.arrows.filter((it) => [it.id, it.source.id, it.target.id].includes(what.id)).reverse();
  return [...arrows, ...("kind" in what ? [what] : [])].map((it) => [it.path, undefined]);
}
