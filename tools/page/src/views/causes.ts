import { counted } from "../format";
import type { QueueStatus, Statistics, Status } from "../types";

export type Cause = { isFault: boolean; text: string };

/** These processors, and all that are upstream of them. */
export function upstreamOf(processors: string[], statistics: Statistics): Set<string> {
  const found = new Set(processors);
  for (const name of found) for (const queue of statistics.queues) if (queue.to === name) found.add(queue.from);
  return found;
}

export function causeIn(queue: QueueStatus, status: Status): Cause {
  const where = `${counted(queue.count, "flowfile")} in ${queue.name}`;
  const { processor, cause } = queue.blocked_by ?? {};
  const outage = status.processors.find((it) => it.name === processor)?.outage;
  if (queue.gone) return { isFault: true, text: `${where}, which has gone from the flow.` };
  if (cause === "stopped" || cause === "disabled")
    return { isFault: true, text: `${processor} is ${cause}, and holds up ${where}.` };
  if (cause === "outage") return { isFault: true, text: `${processor} cannot work, and holds up ${where}: ${outage}` };
  if (queue.penalized > 0)
    return { isFault: true, text: `${counted(queue.penalized, "flowfile")} in ${queue.name} will be tried again.` };
  return { isFault: false, text: `${where} ${queue.kind === "parked" ? "waiting too" : "on the way"}.` };
}

/** What lies between the flow's sources and the `feeders` that a waiter or a bin depends on. Faults come first. */
export function causesAmong(feeders: Set<string>, waiting: string, status: Status, statistics: Statistics): Cause[] {
  const consumers = new Map(statistics.queues.map((it) => [it.name, it.to]));
  const queues = status.queues.filter((it) => {
    const consumer = consumers.get(it.name) ?? it.name.slice(it.kind.length + 1);
    return it.count > 0 && it.name !== `parked:${waiting}` && (it.gone || feeders.has(consumer));
  });
  const letters = status.dead_letters.filter((it) => feeders.has(it.processor));
  const causes = [
    ...letters.map((it) => ({
      isFault: true,
      text: `${counted(it.count, "dead letter")} at ${it.processor}: ${it.last_reason}`,
    })),
    ...queues.map((it) => causeIn(it, status)),
  ];
  const faults = causes.filter((it) => it.isFault);
  if (causes.length === 0) return [{ isFault: false, text: "Nothing more is on its way: it needs new input." }];
  return (faults.length > 0 ? faults : causes).slice(0, 4);
}
