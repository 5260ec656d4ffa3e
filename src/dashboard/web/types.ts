// The parts of queuelens.dev/v1alpha1 that the page reads, and the page's own interfaces.

/** Quantities, by resource name. */
export type Requests = Record<string, string>;

export interface Resource<Status> {
  metadata: { name: string; namespace?: string; creationTimestamp?: string };
  observedAt?: string;
  status: Status;
}

export interface List<Item> {
  metadata: { remainingItemCount?: number };
  observedAt: string;
  items: Item[];
}

export type Workload = Resource<{
  owner?: { kind: string; name: string };
  localQueueName: string;
  clusterQueueName?: string;
  priority: number;
  positionInClusterQueue?: number;
  positionInLocalQueue?: number;
  pendingInClusterQueue?: number;
  pendingInLocalQueue?: number;
  requests: Requests;
  ahead?: Requests;
  reason: string;
  message: string;
  notes?: string[];
  details?: string[];
  advice?: string[];
  flavors?: FlavorFit[];
  nodes?: NodeFit;
  forecast?: Forecast;
  noForecast?: string;
}>;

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
  demand: Requests;
  oldestPendingSince?: string;
  holders?: Holder[];
  notes?: string[];
  clusterQueueName?: string;
  cohortName?: string;
  queueingStrategy?: string;
  flavors?: FlavorQuota[];
}>;

export interface Holder {
  namespace: string;
  name: string;
  flavors: string[];
  requests: Requests;
  since?: string;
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
  available: string;
}

/** The queues in scope. */
export interface Queues {
  /** Empty for a tenant who may not read them. */
  cluster: Queue[];
  /** Empty unless a namespace is chosen. */
  local: Queue[];
  now: number;
}

export interface Filter {
  namespace?: string;
  clusterQueue?: string;
  localQueue?: string;
  reason?: string;
  search?: string;
}

/** Some consecutive rows of a list, all from one snapshot. */
export interface Slice {
  offset: number;
  items: Workload[];
  total: number;
  now: number;
}

/** Everything that a URL says. */
export interface Route extends Filter {
  page: "overview" | "queue" | "job";
  /** The first row in sight. */
  row?: number;
  job?: { namespace: string; name: string };
}

export interface View {
  element: HTMLElement;
  /** Fetches and draws. `queues` is already on its way. */
  refresh(queues: Promise<Queues>): Promise<void>;
}

/** `false` and `undefined` draw nothing. */
export type Child = Node | string | false | undefined | Child[];

export type Attributes = Record<string, string | number | boolean | undefined>;
