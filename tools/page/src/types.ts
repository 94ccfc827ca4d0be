// What the page reads of the API's answers. openapi.json has them in full.

export type Role = "viewer" | "operator" | "admin";
export type Session = { user: string; role: Role };
export type Load = { count: number; bytes: number };
export type Traffic = { in: Load; out: Load; dead_letters: number; busy_seconds: number };
export type History = { start: string; step_seconds: number; steps: (Traffic & { held: Load })[] };

export type ProcessorStatistics = {
  name: string;
  type: string;
  state: "running" | "stopped" | "outage";
  outage: string | null;
  sends_signals: boolean;
  tasks_at_work: number;
  at_work_since: string | null;
  parked: number;
  lags: { name: string; messages: number }[];
  dropped_messages: number | null;
  total: Traffic;
  recent: Traffic;
};

export type QueueStatistics = {
  name: string;
  from: string;
  to: string;
  on: string[];
  queued: Load;
  max_count: number;
  max_bytes: number;
  full: boolean;
  received: Load;
  recent: Traffic;
};

/** Of one node, or added up. */
export type Figures = {
  remaining: number;
  dead_letters: number;
  exchange: Record<`${"flowfiles" | "messages" | "bytes"}_${"sent" | "received"}`, number>;
  processors: ProcessorStatistics[];
  queues: QueueStatistics[];
};

export type Statistics = Figures & {
  node: string | null;
  time: string;
  uptime_seconds: number;
  version: number;
  last_bulletin: number;
  troubles: string[];
};

export type Member = {
  name: string;
  self: boolean;
  primary: boolean;
  state: "connected" | "disconnected" | "draining";
  flow_version: number;
  address: string | null;
  page: string | null;
  last_heard: string | null;
  statistics: Statistics | null;
};
export type Cluster = { cluster: string | null; nodes: Member[]; totals: Figures };

export type Bulletin = {
  id: number;
  time: string;
  level: "warning" | "error";
  processor: string | null;
  message: string | null;
};

export type Json = string | number | boolean | null | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json | undefined };
export type Operation = { op: "add"; path: string; value: Json } | { op: "remove"; path: string };
export type Problem = { severity: "error" | "warning"; message: string };
export type Revision = {
  valid: boolean;
  problems: Problem[];
  document: JsonObject;
  relationships: Record<string, string[]>;
  diff?: string;
};
export type RunningFlow = Revision & { version: number; file: string; imported: boolean; file_has_changed: boolean };
export type Change = { version: number; restarted: string[] };

export type Property = {
  name: string;
  summary: string;
  type: string;
  default: string | null;
  required: boolean;
  secret: boolean;
  service: string | null;
  other_services: string[];
  choices: { value: string; display_name: string }[];
};

export type Spec = {
  type: string;
  full_name: string | null;
  provides: string | null;
  also_provides: string[];
  summary: string;
  properties: Property[];
  dynamic_properties: Property | null;
  relationships: { name: string; conditional: boolean }[];
  default_every: string | null;
};

export type Attributes = Record<string, string>;
export type FlowFile = { uuid: string; size: number; entered: string; attributes: Attributes };
export type DeadLetter = FlowFile & { processor: string; reason: string; failed: string };

export type Waiter = {
  processor: string;
  signal: string;
  service: string | null;
  counter: string | null;
  count: number;
  target: number;
  missing_fragments: string | null;
  flowfiles: number;
  uuid: string;
  filename: string;
  since: string;
  expires: string;
};

export type QueueStatus = Load & {
  name: string;
  kind: "connection" | "inbox" | "parked";
  gone: boolean;
  blocked_by: { processor: string; cause: "disabled" | "stopped" | "outage" | "penalties" | "backlog" } | null;
  penalized: number;
};

export type Status = {
  processors: { name: string; outage: string | null }[];
  queues: QueueStatus[];
  waiters: Waiter[];
  ancestors: {
    processor: string;
    uuid: string;
    filename: string;
    stragglers: Record<string, number>;
    ended: Record<string, number>;
    failed: number;
    expires: string;
  }[];
  bins: (Load & {
    processor: string;
    opened: string;
    first_uuid: string | null;
    fragment_count: number | null;
    missing_fragments: string | null;
  })[];
  more: boolean;
  dead_letters: (Load & { processor: string; last_reason: string })[];
};

export type FlowEvent = {
  id: number;
  time: string;
  kind: string;
  processor: string;
  relationship: string | null;
  details: string | null;
  uuid: string;
  parent: string | null;
  bundle: string | null;
  before: { size: number; attributes: Attributes } | null;
  after: { size: number; attributes: Attributes };
};
export type Events = { has_more: boolean; events: FlowEvent[] };
