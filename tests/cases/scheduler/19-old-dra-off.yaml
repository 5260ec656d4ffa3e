# Kueue v0.17 has DRA off, and queues a workload with a named claim like any other.
---
{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "team", "creationTimestamp": "2026-12-01T12:00:00Z"}}
---
{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "kueue-controller-manager", "namespace": "kueue-system"}, "spec": {"template": {"spec": {"containers": [{"name": "manager", "image": "example.com/kueue:v0.17.8"}]}}}}
---
{"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "ResourceFlavor", "metadata": {"name": "f"}, "spec": {}}
---
{"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "ClusterQueue", "metadata": {"name": "q"}, "spec": {"namespaceSelector": {}, "resourceGroups": [{"coveredResources": ["nvidia.com/gpu"], "flavors": [{"name": "f", "resources": [{"name": "nvidia.com/gpu", "nominalQuota": 8}]}]}]}}
---
{"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "LocalQueue", "metadata": {"name": "q", "namespace": "team"}, "spec": {"clusterQueue": "q"}}
---
{"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "Workload", "metadata": {"name": "holder", "namespace": "team", "creationTimestamp": "2026-12-01T11:00:00Z"}, "spec": {"queueName": "q", "priority": 0, "podSets": [{"name": "main", "count": 1, "template": {"spec": {"containers": [{"name": "c", "resources": {"requests": {"nvidia.com/gpu": 8}}}]}}}], "maximumExecutionTimeSeconds": 7200}, "status": {"admission": {"clusterQueue": "q", "podSetAssignments": [{"name": "main", "count": 1, "flavors": {"nvidia.com/gpu": "f"}, "resourceUsage": {"nvidia.com/gpu": 8}}]}, "conditions": [{"type": "QuotaReserved", "status": "True", "reason": "QuotaReserved", "message": "", "lastTransitionTime": "2026-12-01T11:00:00Z"}, {"type": "Admitted", "status": "True", "reason": "Admitted", "message": "", "lastTransitionTime": "2026-12-01T11:00:00Z"}]}}
---
{"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "Workload", "metadata": {"name": "job", "namespace": "team", "creationTimestamp": "2026-12-01T11:30:00Z"}, "spec": {"queueName": "q", "priority": 0, "podSets": [{"name": "main", "count": 1, "template": {"spec": {"containers": [{"name": "c", "resources": {"requests": {"nvidia.com/gpu": 8}}}], "resourceClaims": [{"name": "x", "resourceClaimName": "imex"}]}}}]}, "status": {"conditions": [{"type": "QuotaReserved", "status": "False", "reason": "Pending", "message": "couldn't assign flavors to pod set main: insufficient unused quota for nvidia.com/gpu in flavor f, 8 more needed", "lastTransitionTime": "2026-12-01T11:30:00Z"}]}}
---
{"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "Workload", "metadata": {"name": "second", "namespace": "team", "creationTimestamp": "2026-12-01T11:40:00Z"}, "spec": {"queueName": "q", "priority": 0, "podSets": [{"name": "main", "count": 1, "template": {"spec": {"containers": [{"name": "c", "resources": {"requests": {"nvidia.com/gpu": 8}}}]}}}]}}
