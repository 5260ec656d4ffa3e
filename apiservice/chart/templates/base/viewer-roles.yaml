# Whoever may see Kueue's Workloads in a namespace may see where they stand.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: queuelens-viewer
  labels:
    app.kubernetes.io/name: queuelens
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.kueue.x-k8s.io/batch-user: "true"
    rbac.kueue.x-k8s.io/batch-admin: "true"
rules:
  - apiGroups: [queuelens.dev]
    resources: [pendingworkloads, runningworkloads, localqueuesummaries]
    verbs: [get, list, watch]
  # A preview is a question, and stores nothing.
  - apiGroups: [queuelens.dev]
    resources: [workloadpreviews]
    verbs: [create]
---
# Whoever may see Kueue's ClusterQueues may see their summaries.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: queuelens-cluster-viewer
  labels:
    app.kubernetes.io/name: queuelens
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.kueue.x-k8s.io/batch-admin: "true"
rules:
  - apiGroups: [queuelens.dev]
    resources: [clusterqueuesummaries, cohortsummaries]
    verbs: [get, list, watch]
