
-- Fit

-- The nodes that pass every filter we have, for every pending, unbound pod.
create view candidate_nodes as
select pod_name, node_name, not_checked
from pending_pods join node_sets using (node_set), node_numbers
where substr(members, number, 1) = x'01';

-- Of those, the ones that are certain: a pod with volumes or DRA claims has none.
create view feasible_nodes as
select pod_name, node_name from candidate_nodes where not_checked is null;

-- The batch

create view pods_to_assign_no_limit as
select pod_name, status, node_name as controllable__node_name,
  namespace, cpu_request, memory_request, ephemeral_storage_request, pods_request, owner_name,
  creation_timestamp, has_node_selector_labels, has_pod_affinity_requirements,
  has_pod_anti_affinity_requirements, equivalence_class, qos_class
from assignment_order cross join pod_info using (pod_name)
order by position;

create view pods_to_assign as
select * from pods_to_assign_no_limit limit (select pendingPodsLimit from batch_size);

create view assigned_pods as
select pod_name, status, node_name,
  namespace, cpu_request, memory_request, ephemeral_storage_request, pods_request, owner_name,
  creation_timestamp, has_node_selector_labels, has_pod_affinity_requirements,
  has_pod_anti_affinity_requirements, equivalence_class, qos_class
from pod_info
where node_name is not null;

create view pods_with_port_requests as
select controllable__node_name, host_port, host_ip, host_protocol
from pods_to_assign join pod_ports_request using (pod_name);

create view pod_node_selector_matches as
select pod_name, node_name
from batch_node_rules, node_numbers
where substr(selected, number, 1) = x'01';

create view pods_that_tolerate_node_taints as
select pod_name, node_name
from batch_node_rules, node_numbers
where substr(tolerated, number, 1) = x'01';

-- Nodes

-- Despite its name, the nodes that have taints.
create view nodes_that_have_tolerations as
select distinct node_name from node_taints;

-- A summary of healthy nodes with room. It does not decide fit.
create view spare_capacity_per_node as
select name,
  cpu_allocatable - cpu_allocated as cpu_remaining,
  memory_allocatable - memory_allocated as memory_remaining,
  pods_allocatable - pods_allocated as pods_remaining
from node_info
where ready
  and not (unschedulable or out_of_disk or memory_pressure or disk_pressure or pid_pressure
    or network_unavailable)
  and min(cpu_remaining, memory_remaining, pods_remaining) > 0;

create view allowed_nodes as
select name from spare_capacity_per_node;

-- Pod affinity. num_matches counts the pod's rows in the matching inner view.

-- The pods of the batch that all of a pod's terms select; itself only if there is no other.
create view inter_pod_affinity_matches_pending as
select pod_name,
  iif(count(*) filter (where matches_all_terms and matches != pod_name) = 0,
    json_array(pod_name),
    json_group_array(distinct matches) filter (where matches_all_terms and matches != pod_name)
  ) as matches,
  count(*) as num_matches
from batch_term_matches
where not anti and node_name is null
group by pod_name
having max(matches_all_terms);

create view inter_pod_affinity_matches_scheduled as
select distinct pod_name, matches, node_name, num_matches
from (
  select *, count(*) over (partition by pod_name) as num_matches
  from batch_term_matches
  where not anti and node_name is not null
)
where matches_all_terms;

-- The other pods of the batch that a pod avoids.
create view inter_pod_anti_affinity_matches_pending as
select pod_name,
  json_group_array(distinct matches) filter (where matches != pod_name) as matches,
  count(*) as num_matches
from batch_term_matches
where anti and node_name is null
group by pod_name
having max(batch_term_matches.matches != pod_name);

-- The nodes of the bound pods that a pod avoids.
create view inter_pod_anti_affinity_matches_scheduled as
select pod_name, json_group_array(distinct node_name) as matches, count(*) as num_matches
from batch_term_matches
where anti and node_name is not null
group by pod_name;

-- The inner views: a row for each term, or expression, and each pod that satisfies it.

create view inter_pod_affinity_matches_inner_pending as
select pod_name, matches, node_name from batch_term_matches
where not anti and node_name is null;

create view inter_pod_affinity_matches_inner_exists_pending as
select pod_name as pods_to_assign_pod_name, matches as pod_labels_pod_name, label_selector,
  topology_key, label_operator, num_match_expressions, match_expression, node_name
from batch_expression_matches
where not anti and label_operator = 'Exists' and node_name is null;

create view inter_pod_affinity_matches_inner_in_pending as
select pod_name as pods_to_assign_pod_name, matches as pod_labels_pod_name, label_selector,
  topology_key, label_operator, num_match_expressions, match_expression, node_name
from batch_expression_matches
where not anti and label_operator = 'In' and node_name is null;

create view inter_pod_affinity_matches_inner_scheduled as
select pod_name, matches, node_name from batch_term_matches
where not anti and node_name is not null;

create view inter_pod_affinity_matches_inner_exists_scheduled as
select pod_name as pods_to_assign_pod_name, matches as pod_labels_pod_name, label_selector,
  topology_key, label_operator, num_match_expressions, match_expression, node_name
from batch_expression_matches
where not anti and label_operator = 'Exists' and node_name is not null;

create view inter_pod_affinity_matches_inner_in_scheduled as
select pod_name as pods_to_assign_pod_name, matches as pod_labels_pod_name, label_selector,
  topology_key, label_operator, num_match_expressions, match_expression, node_name
from batch_expression_matches
where not anti and label_operator = 'In' and node_name is not null;

create view inter_pod_anti_affinity_matches_inner_pending as
select pod_name, matches, node_name from batch_term_matches
where anti and node_name is null;

create view inter_pod_anti_affinity_matches_inner_exists_pending as
select pod_name as pods_to_assign_pod_name, matches as pod_labels_pod_name, label_selector,
  topology_key, label_operator, num_match_expressions, match_expression, node_name
from batch_expression_matches
where anti and label_operator = 'Exists' and node_name is null;

create view inter_pod_anti_affinity_matches_inner_in_pending as
select pod_name as pods_to_assign_pod_name, matches as pod_labels_pod_name, label_selector,
  topology_key, label_operator, num_match_expressions, match_expression, node_name
from batch_expression_matches
where anti and label_operator = 'In' and node_name is null;

create view inter_pod_anti_affinity_matches_inner_scheduled as
select pod_name, matches, node_name from batch_term_matches
where anti and node_name is not null;

create view inter_pod_anti_affinity_matches_inner_exists_scheduled as
select pod_name as pods_to_assign_pod_name, matches as pod_labels_pod_name, label_selector,
  topology_key, label_operator, num_match_expressions, match_expression, node_name
from batch_expression_matches
where anti and label_operator = 'Exists' and node_name is not null;

create view inter_pod_anti_affinity_matches_inner_in_scheduled as
select pod_name as pods_to_assign_pod_name, matches as pod_labels_pod_name, label_selector,
  topology_key, label_operator, num_match_expressions, match_expression, node_name
from batch_expression_matches
where anti and label_operator = 'In' and node_name is not null;
