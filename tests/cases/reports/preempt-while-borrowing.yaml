apiVersion: v1
kind: Namespace
metadata:
  name: lab
  labels: {kubernetes.io/metadata.name: lab}
  creationTimestamp: '2026-08-26T06:00:00Z'
---
apiVersion: v1
kind: Namespace
metadata: {name: just-created, creationTimestamp: '2026-09-01T12:00:00Z'}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: std}
spec: {}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: team}
spec:
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [cpu]
    flavors:
    - name: std
      resources:
      - {name: cpu, nominalQuota: '3'}
  cohortName: org
  preemption:
    withinClusterQueue: LowerPriority
    reclaimWithinCohort: Any
    borrowWithinCohort: {policy: Never}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: team, namespace: lab}
spec: {clusterQueue: team}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: idle}
spec:
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [cpu]
    flavors:
    - name: std
      resources:
      - {name: cpu, nominalQuota: '3'}
  cohortName: org
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: idle, namespace: lab}
spec: {clusterQueue: idle}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata:
  name: job-batch-0a1b2
  namespace: lab
  uid: 1fbfd3f6-2492-5eab-ba7c-7b814c7f508a
  generation: 1
  creationTimestamp: '2026-09-01T10:00:00Z'
  labels: {kueue.x-k8s.io/job-uid: ebddc5f7-aebe-527c-a145-a22afd1c8642}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: batch, uid: ebddc5f7-aebe-527c-a145-a22afd1c8642, controller: true}
spec:
  active: true
  queueName: team
  priority: 10
  podSets:
  - name: main
    count: 1
    template:
      spec:
        restartPolicy: Never
        containers:
        - name: c
          image: example.com/app
          resources:
            requests: {cpu: '6'}
            limits: {cpu: '6'}
status:
  conditions:
  - {type: QuotaReserved, status: 'True', reason: QuotaReserved, message: Quota reserved in ClusterQueue team, lastTransitionTime: '2026-09-01T10:00:00Z',
    observedGeneration: 1}
  - {type: Admitted, status: 'True', reason: Admitted, message: The workload is admitted, lastTransitionTime: '2026-09-01T10:00:00Z', observedGeneration: 1}
  admission:
    clusterQueue: team
    podSetAssignments:
    - name: main
      count: 1
      flavors: {cpu: std}
      resourceUsage: {cpu: '6'}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata:
  name: job-urgent-0a1b2
  namespace: lab
  uid: 53f20c26-3a76-5c0b-b63e-2f762dbecc50
  generation: 1
  creationTimestamp: '2026-09-01T11:00:00Z'
  labels: {kueue.x-k8s.io/job-uid: c061522d-dc86-5b90-a32b-b4d341d793fa}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: urgent, uid: c061522d-dc86-5b90-a32b-b4d341d793fa, controller: true}
spec:
  active: true
  queueName: team
  priority: 1000
  podSets:
  - name: main
    count: 1
    template:
      spec:
        restartPolicy: Never
        containers:
        - name: c
          image: example.com/app
          resources:
            requests: {cpu: '6'}
            limits: {cpu: '6'}
status:
  conditions:
  - {type: QuotaReserved, status: 'False', reason: Pending, message: 'couldn''t assign flavors to pod set main: insufficient unused quota for
      cpu in flavor std, 6 more needed', lastTransitionTime: '2026-09-01T11:00:00Z', observedGeneration: 1}
