import { useEffect, useMemo, useState } from "react";

import { call, messageOf } from "../api";
import type { Change, Json, JsonObject, Operation, Problem, Revision, RunningFlow } from "../types";
import { patched, setting, type Path } from "./document";

/** Values to set one after another; `undefined` removes. */
export type Edits = [Path, Json | undefined][];

export type Draft = {
  isOpen: boolean;
  document: JsonObject;
  relationships: Revision["relationships"];
  problems: Problem[];
  diff: string;
  steps: number;
  isChecked: boolean; // the problems are those of the latest edit
  open: () => void;
  /** One step to undo. It takes the place of the step before if that has the same `field`, as in typing. */
  edit: (edits: Edits, field?: string) => void;
  undo: () => void;
  discard: () => void;
  apply: () => Promise<Change>;
};

type Step = { field?: string; operations: Operation[] };

const patchOf = (steps: Step[]): Operation[] => steps.flatMap((it) => it.operations);

/** Edits that are not yet applied. They keep their base version, so that the server can detect a conflict. */
export function useDraft(running: RunningFlow): Draft {
  const [base, setBase] = useState<RunningFlow>();
  const [steps, setSteps] = useState<Step[]>([]);
  const [verdict, setVerdict] = useState<Revision & { steps: Step[] }>();
  const flow = base ?? running;
  const document = useMemo(
    () => (steps.length === 0 ? flow.document : patched(flow.document, patchOf(steps))),
    [flow, steps],
  );

  useEffect(() => {
    if (!base || steps.length === 0) return;
    let isCurrent = true;
    const check = async (): Promise<void> => {
      const revision = await call<Revision>("POST", "flow/check", { base: base.version }, patchOf(steps)).catch(
        (error: unknown): Revision => ({ ...base, problems: [{ severity: "error", message: messageOf(error) }] }),
      );
      if (isCurrent) setVerdict({ ...revision, steps });
    };
    const timer = setTimeout(() => void check(), 150);
    const warn = (event: Event): void => event.preventDefault();
    window.addEventListener("beforeunload", warn);
    return () => {
      isCurrent = false;
      clearTimeout(timer);
      window.removeEventListener("beforeunload", warn);
    };
  }, [base, steps]);

  const discard = (): void => {
    setBase(undefined);
    setSteps([]);
    setVerdict(undefined);
  };
  const shown: Revision = (steps.length > 0 && verdict) || flow;
  return {
    isOpen: base !== undefined,
    document,
    relationships: shown.relationships,
    problems: shown.problems,
    diff: shown.diff ?? "",
    steps: steps.length,
    isChecked: verdict?.steps === steps,
    open: () => setBase(running),
    edit: (edits, field) =>
      setSteps((all) => {
        const kept = field !== undefined && all.at(-1)?.field === field ? all.slice(0, -1) : all;
        let now = patched(flow.document, patchOf(kept));
        const operations = edits.flatMap(([path, value]) => {
          const made = setting(now, path, value);
          now = patched(now, made);
          return made;
        });
        return operations.length > 0 ? [...kept, { field, operations }] : kept;
      }),
    undo: () => setSteps((all) => all.slice(0, -1)),
    discard,
    apply: async () => {
      const change = await call<Change>("PATCH", "flow", { base: flow.version }, patchOf(steps));
      discard();
      return change;
    },
  };
}

/** Messages name what they are about in double quotes. */
export const problemsOf = (problems: Problem[], kind: string, name: string): Problem[] =>
  problems.filter((it) => it.message.includes(`${kind} "${name}"`));
