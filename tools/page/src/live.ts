// Polls the statistics once a second. Each part of the canvas is redrawn only if what it shows has changed.

import { useRef, useSyncExternalStore } from "react";

import { call, messageOf } from "./api";
import { repeat } from "./hooks";
import type { Bulletin, Cluster, Figures, ProcessorStatistics, QueueStatistics, Statistics } from "./types";

export type LiveProcessor = ProcessorStatistics & {
  inRate: number;
  outRate: number;
  isHeldBack: boolean;
  bulletin?: Bulletin; // the latest, if it is recent
};
export type LiveQueue = QueueStatistics & { rate: number };

export type Live = {
  statistics?: Statistics; // of the node that serves the page
  cluster?: Cluster;
  chosen?: string; // the node whose figures are shown, in place of the totals
  counted: string; // the nodes that are in the figures
  processors: Map<string, LiveProcessor>;
  queues: Map<string, LiveQueue[]>; // by the processor that fills them
  bulletins: Bulletin[];
  troubles: string[];
};

const recentMillis = 5 * 60 * 1000;
const listeners = new Set<() => void>();
export const totalLag = (processor: ProcessorStatistics): number =>
  processor.lags.reduce((total, it) => total + it.messages, 0);

let live: Live = { counted: "", processors: new Map(), queues: new Map(), bulletins: [], troubles: [] };

function following(statistics: Statistics, cluster: Cluster | undefined, bulletins: Bulletin[]): Live {
  const answering = cluster?.nodes.filter((it) => it.statistics) ?? [];
  const chosen = answering.find((it) => it.name === live.chosen);
  const figures: Figures = chosen?.statistics ?? cluster?.totals ?? statistics;
  const counted = (chosen ? [chosen] : answering).map((it) => it.name).join("\n");
  // If other nodes are in the sum than last time, the difference is not a rate.
  const seconds = counted === live.counted ? statistics.uptime_seconds - (live.statistics?.uptime_seconds ?? 0) : 0;
  const rate = (now: number, before = now): number => (seconds > 0 ? Math.max(now - before, 0) / seconds : 0);
  const queues = new Map<string, LiveQueue[]>();
  for (const queue of figures.queues) {
    const before = live.queues.get(queue.from)?.find((it) => it.name === queue.name);
    queues.set(queue.from, [
      ...(queues.get(queue.from) ?? []),
      { ...queue, rate: rate(queue.received.count, before?.received.count) },
    ]);
  }
  const recent = bulletins.filter((it) => Date.parse(statistics.time) - Date.parse(it.time) < recentMillis);
  const latest = new Map(recent.map((it) => [it.processor, it]));
  const processors = new Map<string, LiveProcessor>();
  for (const processor of figures.processors) {
    const before = live.processors.get(processor.name)?.total;
    processors.set(processor.name, {
      ...processor,
      inRate: rate(processor.total.in.count, before?.in.count),
      outRate: rate(processor.total.out.count, before?.out.count),
      isHeldBack: queues.get(processor.name)?.some((it) => it.full) ?? false,
      bulletin: latest.get(processor.name),
    });
  }
  const troubles = [...statistics.troubles, ...(cluster ? troublesElsewhere(cluster) : [])];
  return { statistics, cluster, chosen: chosen?.name, counted, processors, queues, bulletins, troubles };
}

const troublesElsewhere = (cluster: Cluster): string[] =>
  cluster.nodes
    .filter((it) => !it.self)
    .flatMap(
      ({ name, state, statistics }) =>
        statistics?.troubles.map((it) => `${name}: ${it}`) ?? [
          `${name} ${state === "disconnected" ? "is disconnected" : "gives no figures"}`,
        ],
    );

async function ask(): Promise<{ statistics: Statistics; cluster?: Cluster }> {
  const statistics = live.statistics?.node ? live.statistics : await call<Statistics>("GET", "statistics");
  if (statistics.node === null) return { statistics };
  const cluster = await call<Cluster>("GET", "cluster");
  const own = cluster.nodes.find((it) => it.self)?.statistics;
  return { statistics: own ?? statistics, cluster: cluster.cluster === null ? undefined : cluster };
}

export async function refreshLive(): Promise<void> {
  try {
    const { statistics, cluster } = await ask();
    const hasNewBulletins = statistics.last_bulletin !== live.statistics?.last_bulletin;
    const { bulletins } = hasNewBulletins ? await call<{ bulletins: Bulletin[] }>("GET", "bulletins") : live;
    live = following(statistics, cluster, bulletins);
  } catch (error) {
    live = { ...live, troubles: [messageOf(error)] };
  }
  listeners.forEach((notify) => notify());
}

/** With no name, the totals are shown. */
export function chooseNode(chosen: string | undefined): void {
  const { statistics, cluster, bulletins } = live;
  live = { ...live, chosen };
  if (statistics) live = following(statistics, cluster, bulletins);
  listeners.forEach((notify) => notify());
}

export const followLive = (): (() => void) => repeat(refreshLive, 1000);

function subscribe(notify: () => void): () => void {
  listeners.add(notify);
  return () => listeners.delete(notify);
}

/** `pick` must return plain data. */
export function useLive<Picked>(pick: (live: Live) => Picked): Picked {
  const last = useRef<{ text: string; picked: Picked }>(undefined);
  return useSyncExternalStore(subscribe, () => {
    const picked = pick(live);
    const text = JSON.stringify([picked]);
    if (last.current?.text !== text) last.current = { text, picked };
    return last.current.picked;
  });
}
