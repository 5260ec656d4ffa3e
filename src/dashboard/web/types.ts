// The parts of queuelens.dev/v1alpha1 that the page reads, and the page's own interfaces.

import type { DRAFT } from "./route.js";

/** Quantities, by resource name. */
export type Requests = Record<string, string>;

export interface Resource<Status, Kind = string> {
  kind: Kind;
  metadata: { name: string; namespace?: string; creationTimestamp?: string };
  observedAt?: string;
  status: Status;
}

export interface List<Item> {
  metadata: { remainingItemCount?: number };
  observedAt: string;
  items: Item[];
}

export type Job = Pending | Running;
export type Pending = Resource<PendingStatus, "PendingWorkload">;
export type Running = Resource<RunningStatus, "RunningWorkload">;
export type Preview = Resource<PendingStatus & { summary: string; alternatives: Alternative[] }>;

export interface JobStatus {
  owner?: { kind: string; name: string };
  localQueueName: string;
  clusterQueueName?: string;
  priority: number;
  requests: Requests;
  size?: string;
  message: string;
  evictions?: { count: number; lastTime?: string; lastReason?: string; lastMessage?: string };
}

export interface PendingStatus extends JobStatus {
  positionInClusterQueue?: number;
  positionInLocalQueue?: number;
  pendingInClusterQueue?: number;
  pendingInLocalQueue?: number;
  ahead?: Requests;
  reason: string;
  reasonSource: "Derived" | "Reported";
  needsAction: boolean;
  ranSeconds?: number;
  notes?: string[];
  details?: string[];
  advice?: string[];
  heldByOthers?: { workloads: number; size?: string };
  flavors?: FlavorFit[];
  nodes?: NodeFit;
  prediction?: Prediction;
  forecast?: Forecast;
  noForecast?: string;
}

export interface RunningStatus extends JobStatus {
  flavors: string[];
  since?: string;
  borrowing?: boolean;
  preemptible?: boolean;
  preemptibleBy?: { clusterQueueName?: string; reason: string; minPriority?: number }[];
  podsChecked: boolean;
}

export interface Prediction {
  outcome: "Admit" | "Preempt" | "Wait";
  flavors?: string[];
  victimCount: number;
  victims?: { namespace: string; name: string; reason: string }[];
}

export interface Alternative {
  change: string;
  summary: string;
  localQueueName: string;
  nodeSelector?: Record<string, string>;
  podCounts?: Record<string, number>;
  size?: string;
}

export interface FlavorFit {
  name: string;
  podSets: string[];
  ineligible?: string;
  resources: ResourceFit[];
}

export interface ResourceFit {
  name: string;
  requested: string;
  available: string;
  ceiling: string;
}

export type NodeVerdict = "Fits" | "NotNow" | "Never" | "NotChecked";

export interface NodeFit {
  verdict: NodeVerdict;
  message: string;
  podSets?: PodSetFit[];
}

export interface PodSetFit {
  name: string;
  flavors: string[];
  count: number;
  feasibleNodes: number;
  podsWithRoom: number;
  verdict: NodeVerdict;
  message: string;
}

export interface Forecast {
  medianStart: string;
  p90Start: string;
  basis: string;
}

/** A ClusterQueueSummary or a LocalQueueSummary. */
export type Queue = Resource<{
  active: boolean;
  message?: string;
  pendingWorkloads: number;
  unqueuedWorkloads: number;
  reservingWorkloads: number;
  reasons: Record<string, number>;
  demandSize?: string;
  oldestPendingSince?: string;
  holders?: Holder[];
  notes?: string[];
  clusterQueueName?: string;
  cohortName?: string;
  queueingStrategy?: string;
  flavors?: FlavorQuota[];
}>;

export type Cohort = Resource<{
  parentName?: string;
  message?: string;
  flavors: FlavorQuota[];
  members: Member[];
}>;

export interface Member {
  name: string;
  kind: "ClusterQueue" | "Cohort";
  weight: string;
  share?: number;
  flavors: FlavorQuota[];
}

export interface Holder {
  namespace: string;
  name: string;
  flavors: string[];
  requests: Requests;
  size?: string;
  since?: string;
  idle?: string;
}

export interface FlavorQuota {
  name: string;
  resources: ResourceQuota[];
}

export interface ResourceQuota {
  name: string;
  nominal: string;
  reserved: string;
  borrowed: string;
  lent: string;
  idle: string;
  available: string;
}

/** The queues in scope. */
export interface Queues {
  /** Absent for a tenant who may not read them. */
  cluster?: Queue[];
  /** Empty unless a namespace is chosen. */
  local: Queue[];
  /** Whether the user may list the jobs of every namespace. */
  seesAll: boolean;
  now: number;
}

export interface Filter {
  /** Absent for all the waiting jobs. */
  show?: "running" | "fix";
  owner?: string;
  namespace?: string;
  clusterQueue?: string;
  localQueue?: string;
  reason?: string;
  search?: string;
}

/** Some consecutive rows of a list, all from one snapshot. */
export interface Slice {
  offset: number;
  items: Job[];
  total: number;
  now: number;
}

export interface Place {
  clusterQueue: string;
  position: number;
}

export type Draft = { [Field in (typeof DRAFT)[number]]?: string };

/** Everything that a URL says. */
export interface Route extends Filter, Draft {
  page: "overview" | "queue" | "job" | "cohorts" | "try";
  /** The first row in sight. */
  row?: number;
  /** The same as a place, which means the same under any filter. */
  at?: Place;
  job?: { namespace: string; name: string };
}

export interface View {
  element: HTMLElement;
  /** Fetches and draws. `queues` is already on its way. */
  refresh(queues: Promise<Queues>): Promise<void>;
  /** What takes the keys. A view that has this is shown before its first answer. */
  firstFocus?: HTMLElement;
  /** How far along a line it is scrolled. */
  place?(): Place | undefined;
}

/** `false` and `undefined` draw nothing. */
export type Child = Node | string | false | undefined | Child[];

export type Attributes = Record<string, string | number | boolean | undefined>;
