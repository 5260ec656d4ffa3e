-- The tables and views of VMware's Declarative Cluster Management (DCM) scheduler, under its
-- names and columns and with Kubernetes' semantics, followed by queuelens's own.
--
-- A pod, service or workload is named namespace/name. CPU is in millicores and storage in bytes.
-- Flags are 0 or 1, and arrays are JSON.

-- Nodes

create table node_info (
  name text not null primary key,
  unschedulable boolean not null,
  out_of_disk boolean not null,
  memory_pressure boolean not null,
  disk_pressure boolean not null,
  pid_pressure boolean not null,
  ready boolean not null,
  network_unavailable boolean not null,
  cpu_capacity integer not null,
  memory_capacity integer not null,
  ephemeral_storage_capacity integer not null,
  pods_capacity integer not null,
  cpu_allocatable integer not null,
  memory_allocatable integer not null,
  ephemeral_storage_allocatable integer not null,
  pods_allocatable integer not null,
  cpu_allocated integer not null,
  memory_allocated integer not null,
  ephemeral_storage_allocated integer not null,
  pods_allocated integer not null
);

create table node_labels (
  node_name text not null references node_info on delete cascade,
  label_key text not null,
  label_value text not null,
  primary key (node_name, label_key)
) without rowid;
create index node_labels_idx on node_labels (label_key, label_value);

create table node_taints (
  node_name text not null references node_info on delete cascade,
  taint_key text not null,
  taint_value text,
  taint_effect text not null
);

create table node_images (
  node_name text not null references node_info on delete cascade,
  image_name text not null,
  image_size integer not null
);

-- Pods, apart from those that have succeeded or failed

create table pod_info (
  pod_name text not null primary key,
  status text not null,
  node_name text,
  namespace text not null,
  cpu_request integer not null,
  memory_request integer not null,
  ephemeral_storage_request integer not null,
  pods_request integer not null,
  owner_name text not null,
  creation_timestamp text not null,
  priority integer not null,
  schedulerName text,
  has_node_selector_labels boolean not null,
  has_pod_affinity_requirements boolean not null,
  has_pod_anti_affinity_requirements boolean not null,
  equivalence_class integer not null,
  qos_class text not null,
  resourceVersion integer not null
);
create index pod_info_idx on pod_info (status, node_name);

create table pod_labels (
  pod_name text not null references pod_info on delete cascade,
  label_key text not null,
  label_value text not null,
  primary key (pod_name, label_key, label_value)
) without rowid;
create index pod_labels_idx on pod_labels (label_key, label_value);

-- The host ports of unbound pods.
create table pod_ports_request (
  pod_name text not null references pod_info on delete cascade,
  host_ip text not null,
  host_port integer not null,
  host_protocol text not null
);

-- The host ports of bound pods.
create table container_host_ports (
  pod_name text not null references pod_info on delete cascade,
  node_name text not null,
  host_ip text not null,
  host_port integer not null,
  host_protocol text not null
);

-- Required node affinity, a row for each value. Terms count from 0 and expressions from 1.
-- The node selector is repeated in every term, and matchFields has the key metadata.name.
create table pod_node_selector_labels (
  pod_name text not null references pod_info on delete cascade,
  term integer not null,
  match_expression integer not null,
  num_match_expressions integer not null,
  label_key text not null,
  label_operator text not null,
  label_value text
);
create index pod_node_selector_labels_fk_idx on pod_node_selector_labels (pod_name);

-- label_selector is the term's number, and label_value an array.
create table pod_affinity_match_expressions (
  pod_name text not null references pod_info on delete cascade,
  label_selector integer not null,
  match_expression integer not null,
  num_match_expressions integer not null,
  label_key text not null,
  label_operator text not null,
  label_value text not null,
  topology_key text not null
);
create index pod_affinity_match_expressions_idx
  on pod_affinity_match_expressions (pod_name);

create table pod_anti_affinity_match_expressions (
  pod_name text not null references pod_info on delete cascade,
  label_selector integer not null,
  match_expression integer not null,
  num_match_expressions integer not null,
  label_key text not null,
  label_operator text not null,
  label_value text not null,
  topology_key text not null
);
create index pod_anti_affinity_match_expressions_idx
  on pod_anti_affinity_match_expressions (pod_name);

-- A null key or effect matches every one.
create table pod_tolerations (
  pod_name text not null references pod_info on delete cascade,
  tolerations_key text,
  tolerations_value text,
  tolerations_effect text,
  tolerations_operator text
);

create table pod_images (
  pod_name text not null references pod_info on delete cascade,
  image_name text not null
);

-- The labels of the PersistentVolumeClaim behind each volume.
create table volume_labels (
  volume_name text not null,
  pod_name text not null references pod_info on delete cascade,
  label_key text not null,
  label_value text not null
);

create table pod_by_service (
  pod_name text not null references pod_info on delete cascade,
  service_name text not null
);

create table batch_size (
  pendingPodsLimit integer not null primary key
);

-- Always empty, like the next: Kubernetes has dropped these scheduler policies.
create table service_affinity_labels (
  label_key text not null
);

create table labels_to_check_for_presence (
  label_key text not null,
  present boolean not null
);

-- Every resource, GPUs included

create table node_resources (
  node_name text not null references node_info on delete cascade,
  resource text not null,
  capacity integer not null,
  allocatable integer not null,
  allocated integer not null,
  free integer not null,
  primary key (node_name, resource)
) without rowid;

create table pod_resources (
  pod_name text not null references pod_info on delete cascade,
  resource text not null,
  request integer not null,
  primary key (pod_name, resource)
) without rowid;

-- Kueue's queues

-- The workloads that have not started. Positions count from 0, and are null outside the queue.
create table pending_workloads (
  workload_name text not null primary key,
  namespace text not null,
  name text not null,
  owner_kind text,
  owner_name text,
  local_queue text not null,
  cluster_queue text,
  priority integer not null,
  position_in_cluster_queue integer,
  position_in_local_queue integer,
  creation_timestamp text,
  reason text not null,
  message text not null
);

-- What all of a workload's pods request together.
create table workload_resources (
  workload_name text not null references pending_workloads on delete cascade,
  resource text not null,
  request integer not null,
  primary key (workload_name, resource)
) without rowid;

-- An admitted workload's pods that await a node.
create table workload_pods (
  workload_name text not null references pending_workloads on delete cascade,
  pod_name text not null references pod_info on delete cascade
);

-- The admitted workloads. One whose pods do not run is in pending_workloads too.
create table running_workloads (
  workload_name text not null primary key,
  namespace text not null,
  name text not null,
  owner_kind text,
  owner_name text,
  local_queue text not null,
  cluster_queue text not null,
  priority integer not null,
  admission_timestamp text,
  -- Whether its ClusterQueue is above its own quota of something that it holds.
  borrowing boolean,
  evictions integer not null
);

-- The quota that an admitted workload holds.
create table running_workload_resources (
  workload_name text not null references running_workloads on delete cascade,
  flavor text not null,
  resource text not null,
  amount integer not null,
  primary key (workload_name, flavor, resource)
) without rowid;

-- Each ClusterQueue's quota. `available` is what it can take now and `ceiling` what it could if
-- nothing ran, both with borrowing. `idle` has been held for over five minutes without running.
create table queue_quota (
  cluster_queue text not null,
  cohort text,
  flavor text not null,
  resource text not null,
  nominal integer not null,
  used integer not null,
  borrowed integer not null,
  lent integer not null,
  idle integer not null,
  available integer not null,
  ceiling integer not null
);

-- The fit function's results, which the views below show

-- Every pending, unbound pod. The count is null if some constraint was not checked.
create table pending_pods (
  pod_name text not null primary key references pod_info on delete cascade,
  feasible_node_count integer,
  not_checked text,
  message text not null,
  node_set integer not null
);

-- The pods that await our scheduler: by priority, then age, then name.
create table assignment_order (
  position integer not null primary key,
  pod_name text not null references pod_info on delete cascade
);

-- For the batch, the nodes that pass a pod's node rules, if it has any, and the tainted nodes
-- that it tolerates, each as a set of nodes.
create table batch_node_rules (
  pod_name text not null references pod_info on delete cascade,
  selected blob,
  tolerated blob not null
);

-- A set of nodes has one byte for each node number, which is 1 for a member.
create table node_sets (
  node_set integer not null primary key,
  members blob not null
);

create table node_numbers (
  number integer not null primary key,
  node_name text not null unique
);

-- For each term of a pod in the batch, the pods that it selects: bound ones, with their node, and
-- those of the batch.
create table batch_term_matches (
  pod_name text not null references pod_info on delete cascade,
  anti boolean not null,
  label_selector integer not null,
  matches text not null,
  node_name text,
  matches_all_terms boolean not null
);

-- The same for each In and Exists expression, within its term's namespaces.
create table batch_expression_matches (
  pod_name text not null references pod_info on delete cascade,
  anti boolean not null,
  matches text not null,
  label_selector integer not null,
  topology_key text not null,
  label_operator text not null,
  num_match_expressions integer not null,
  match_expression integer not null,
  node_name text
);
