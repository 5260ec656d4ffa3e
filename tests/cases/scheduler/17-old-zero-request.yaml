# Kueue v0.15 refuses a zero request for a resource that the queue does not cover.
---
{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "team", "creationTimestamp": "2026-12-01T12:00:00Z"}}
---
{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "kueue-controller-manager", "namespace": "kueue-system"}, "spec": {"template": {"spec": {"containers": [{"name": "manager", "image": "example.com/kueue:v0.15.8"}]}}}}
---
{"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "ResourceFlavor", "metadata": {"name": "c"}, "spec": {}}
---
{"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "ClusterQueue", "metadata": {"name": "q"}, "spec": {"namespaceSelector": {}, "resourceGroups": [{"coveredResources": ["cpu"], "flavors": [{"name": "c", "resources": [{"name": "cpu", "nominalQuota": 8}]}]}]}}
---
{"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "LocalQueue", "metadata": {"name": "q", "namespace": "team"}, "spec": {"clusterQueue": "q"}}
---
{"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "Workload", "metadata": {"name": "job", "namespace": "team", "creationTimestamp": "2026-12-01T11:30:00Z"}, "spec": {"queueName": "q", "priority": 0, "podSets": [{"name": "main", "count": 1, "template": {"spec": {"containers": [{"name": "c", "resources": {"requests": {"cpu": 1, "nvidia.com/gpu": 0}}}]}}}]}, "status": {"conditions": [{"type": "QuotaReserved", "status": "False", "reason": "Pending", "message": "couldn't assign flavors to pod set main: resource nvidia.com/gpu unavailable in ClusterQueue", "lastTransitionTime": "2026-12-01T11:30:00Z"}]}}
