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
metadata: {name: owner}
spec:
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [nvidia.com/gpu]
    flavors:
    - name: std
      resources:
      - {name: nvidia.com/gpu, nominalQuota: '8'}
  cohortName: org
  preemption: {reclaimWithinCohort: Any}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: owner, namespace: lab}
spec: {clusterQueue: owner}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: guest}
spec:
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [nvidia.com/gpu]
    flavors:
    - name: std
      resources:
      - {name: nvidia.com/gpu, nominalQuota: '0'}
  cohortName: org
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: guest, namespace: lab}
spec: {clusterQueue: guest}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata:
  name: job-urgent-0a1b2
  namespace: lab
  uid: 53f20c26-3a76-5c0b-b63e-2f762dbecc50
  generation: 1
  creationTimestamp: '2026-09-01T11:50:00Z'
  labels: {kueue.x-k8s.io/job-uid: c061522d-dc86-5b90-a32b-b4d341d793fa}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: urgent, uid: c061522d-dc86-5b90-a32b-b4d341d793fa, controller: true}
spec:
  active: true
  queueName: owner
  priority: 0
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
            requests: {nvidia.com/gpu: '8'}
            limits: {nvidia.com/gpu: '8'}
status:
  conditions:
  - {type: QuotaReserved, status: 'True', reason: QuotaReserved, message: Quota reserved in ClusterQueue owner, lastTransitionTime: '2026-09-01T11:50:00Z',
    observedGeneration: 1}
  - {type: Admitted, status: 'True', reason: Admitted, message: The workload is admitted, lastTransitionTime: '2026-09-01T11:50:00Z', observedGeneration: 1}
  admission:
    clusterQueue: owner
    podSetAssignments:
    - name: main
      count: 1
      flavors: {nvidia.com/gpu: std}
      resourceUsage: {nvidia.com/gpu: '8'}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata:
  name: job-batch-0a1b2
  namespace: lab
  uid: 1fbfd3f6-2492-5eab-ba7c-7b814c7f508a
  generation: 1
  creationTimestamp: '2026-09-01T07:00:00Z'
  labels: {kueue.x-k8s.io/job-uid: ebddc5f7-aebe-527c-a145-a22afd1c8642}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: batch, uid: ebddc5f7-aebe-527c-a145-a22afd1c8642, controller: true}
spec:
  active: true
  queueName: guest
  priority: 0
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
            requests: {nvidia.com/gpu: '8'}
            limits: {nvidia.com/gpu: '8'}
status:
  conditions:
  - {type: QuotaReserved, status: 'False', reason: Pending, message: 'couldn''t assign flavors to pod set main: insufficient unused quota for
      nvidia.com/gpu in flavor std, 8 more needed', lastTransitionTime: '2026-09-01T11:50:00Z', observedGeneration: 1}
  - {type: Admitted, status: 'False', reason: NoReservation, message: The workload has no reservation, lastTransitionTime: '2026-09-01T11:50:00Z',
    observedGeneration: 1}
  - {type: Evicted, status: 'True', reason: Preempted, message: 'Preempted to accommodate a workload (UID: 53f20c26-3a76-5c0b-b63e-2f762dbecc50,
      JobUID: c061522d-dc86-5b90-a32b-b4d341d793fa) due to reclamation within the cohort; preemptor path: /org/owner; preemptee path: /org/guest',
    lastTransitionTime: '2026-09-01T11:50:00Z', observedGeneration: 1}
  - {type: Preempted, status: 'True', reason: InCohortReclamation, message: 'Preempted to accommodate a workload (UID: 53f20c26-3a76-5c0b-b63e-2f762dbecc50,
      JobUID: c061522d-dc86-5b90-a32b-b4d341d793fa) due to reclamation within the cohort; preemptor path: /org/owner; preemptee path: /org/guest',
    lastTransitionTime: '2026-09-01T11:50:00Z', observedGeneration: 1}
  - {type: Requeued, status: 'True', reason: Preempted, message: 'Preempted to accommodate a workload (UID: 53f20c26-3a76-5c0b-b63e-2f762dbecc50,
      JobUID: c061522d-dc86-5b90-a32b-b4d341d793fa) due to reclamation within the cohort; preemptor path: /org/owner; preemptee path: /org/guest',
    lastTransitionTime: '2026-09-01T11:50:00Z', observedGeneration: 1}
  accumulatedPastExecutionTimeSeconds: 17400
  schedulingStats:
    evictions:
    - {reason: Preempted, underlyingCause: '', count: 3}
