apiVersion: v1
kind: Namespace
metadata: {name: lab, labels: {kubernetes.io/metadata.name: lab}, creationTimestamp: '2026-08-26T06:00:00Z'}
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
kind: WorkloadPriorityClass
metadata: {name: filler}
value: 10
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: WorkloadPriorityClass
metadata: {name: deadline}
value: 900
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: speech}
spec:
  namespaceSelector: {}
  queueingStrategy: BestEffortFIFO
  stopPolicy: None
  flavorFungibility: {whenCanBorrow: MayStopSearch, whenCanPreempt: TryNextFlavor}
  preemption:
    borrowWithinCohort: {policy: LowerPriority, maxPriorityThreshold: 400}
    reclaimWithinCohort: Any
    withinClusterQueue: LowerPriority
  resourceGroups:
  - coveredResources: [nvidia.com/gpu]
    flavors:
    - {name: std, resources: [{name: nvidia.com/gpu, nominalQuota: '8'}]}
  cohortName: org
status:
  conditions:
  - {type: Active, status: 'True', reason: Ready, message: Can admit new workloads, lastTransitionTime: '2026-08-26T06:00:00Z', observedGeneration: 1}
  pendingWorkloads: 1
  reservingWorkloads: 0
  admittedWorkloads: 0
  flavorsReservation:
  - {name: std, resources: [{name: nvidia.com/gpu, total: '0', borrowed: '0'}]}
  flavorsUsage:
  - {name: std, resources: [{name: nvidia.com/gpu, total: '0', borrowed: '0'}]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: speech, namespace: lab}
spec: {clusterQueue: speech, stopPolicy: None}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: vision}
spec:
  namespaceSelector: {}
  queueingStrategy: BestEffortFIFO
  stopPolicy: None
  flavorFungibility: {whenCanBorrow: MayStopSearch, whenCanPreempt: TryNextFlavor}
  preemption:
    borrowWithinCohort: {policy: LowerPriority, maxPriorityThreshold: 400}
    reclaimWithinCohort: Any
    withinClusterQueue: LowerPriority
  resourceGroups:
  - coveredResources: [nvidia.com/gpu]
    flavors:
    - {name: std, resources: [{name: nvidia.com/gpu, nominalQuota: '8'}]}
  cohortName: org
status:
  conditions:
  - {type: Active, status: 'True', reason: Ready, message: Can admit new workloads, lastTransitionTime: '2026-08-26T06:00:00Z', observedGeneration: 1}
  pendingWorkloads: 0
  reservingWorkloads: 1
  admittedWorkloads: 1
  flavorsReservation:
  - {name: std, resources: [{name: nvidia.com/gpu, total: '8', borrowed: '0'}]}
  flavorsUsage:
  - {name: std, resources: [{name: nvidia.com/gpu, total: '8', borrowed: '0'}]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: vision, namespace: lab}
spec: {clusterQueue: vision, stopPolicy: None}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata:
  name: job-sweep-ef4d0
  namespace: lab
  uid: 164d11f1-d1ec-5df3-afc3-8922094e4449
  creationTimestamp: '2026-09-01T08:00:00Z'
  generation: 1
  finalizers: [kueue.x-k8s.io/resource-in-use]
  labels: {kueue.x-k8s.io/job-uid: f827d5f2-3ab8-5c19-9ece-6b9fef1d4cc3}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: sweep, uid: f827d5f2-3ab8-5c19-9ece-6b9fef1d4cc3, controller: true, blockOwnerDeletion: true}
spec:
  active: true
  queueName: vision
  priority: 10
  priorityClassRef: {group: kueue.x-k8s.io, kind: WorkloadPriorityClass, name: filler}
  podSets:
  - name: main
    count: 2
    template:
      spec:
        restartPolicy: Never
        containers:
        - name: c
          image: example.org/app
          resources: {requests: {nvidia.com/gpu: '4'}, limits: {nvidia.com/gpu: '4'}}
status:
  conditions:
  - {type: QuotaReserved, status: 'True', reason: QuotaReserved, message: Quota reserved in ClusterQueue vision, lastTransitionTime: '2026-09-01T08:00:00Z', observedGeneration: 1}
  - {type: Admitted, status: 'True', reason: Admitted, message: The workload is admitted, lastTransitionTime: '2026-09-01T08:00:00Z', observedGeneration: 1}
  - {type: PodsReady, status: 'True', reason: Started, message: All pods reached readiness and the workload is running, lastTransitionTime: '2026-09-01T08:00:00Z', observedGeneration: 1}
  admission:
    clusterQueue: vision
    podSetAssignments:
    - {name: main, count: 2, flavors: {nvidia.com/gpu: std}, resourceUsage: {nvidia.com/gpu: '8'}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: release
  namespace: lab
  uid: b3df1462-3684-5fd2-b3e1-48b7219344ec
  creationTimestamp: '2026-09-01T11:10:00Z'
  labels: {kueue.x-k8s.io/queue-name: speech, kueue.x-k8s.io/priority-class: deadline}
spec:
  suspend: true
  parallelism: 3
  completions: 3
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: c
        image: example.org/app
        resources: {requests: {nvidia.com/gpu: '4'}, limits: {nvidia.com/gpu: '4'}}
status:
  ready: 0
  conditions:
  - {type: Suspended, status: 'True', reason: JobSuspended, message: Job suspended, lastTransitionTime: '2026-09-01T11:10:00Z'}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata:
  name: job-release-01f56
  namespace: lab
  uid: bb2bfe7a-d06a-5afa-932e-5c5709d01b7b
  creationTimestamp: '2026-09-01T11:10:00Z'
  generation: 1
  finalizers: [kueue.x-k8s.io/resource-in-use]
  labels: {kueue.x-k8s.io/job-uid: b3df1462-3684-5fd2-b3e1-48b7219344ec}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: release, uid: b3df1462-3684-5fd2-b3e1-48b7219344ec, controller: true, blockOwnerDeletion: true}
spec:
  active: true
  queueName: speech
  priority: 900
  priorityClassRef: {group: kueue.x-k8s.io, kind: WorkloadPriorityClass, name: deadline}
  podSets:
  - name: main
    count: 3
    template:
      spec:
        restartPolicy: Never
        containers:
        - name: c
          image: example.org/app
          resources: {requests: {nvidia.com/gpu: '4'}, limits: {nvidia.com/gpu: '4'}}
status:
  conditions:
  - {type: PodsReady, status: 'False', reason: WaitForStart, message: Not all pods are ready or succeeded, lastTransitionTime: '2026-09-01T11:10:00Z', observedGeneration: 1}
  - {type: QuotaReserved, status: 'False', reason: Pending, message: 'couldn''t assign flavors to pod set main: insufficient unused quota for nvidia.com/gpu in flavor std,
      4 more needed', lastTransitionTime: '2026-09-01T11:10:00Z', observedGeneration: 1}
  resourceRequests:
  - {name: main, resources: {nvidia.com/gpu: '12'}}
