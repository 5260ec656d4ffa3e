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
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: routine}
value: 100
preemptionPolicy: PreemptLowerPriority
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: WorkloadPriorityClass
metadata: {name: standard}
value: 300
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: WorkloadPriorityClass
metadata: {name: rush}
value: 2000
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: team}
spec:
  namespaceSelector: {}
  queueingStrategy: BestEffortFIFO
  stopPolicy: None
  flavorFungibility: {whenCanBorrow: MayStopSearch, whenCanPreempt: TryNextFlavor}
  preemption: {borrowWithinCohort: {policy: Never}, reclaimWithinCohort: Never, withinClusterQueue: LowerPriority}
  resourceGroups:
  - coveredResources: [nvidia.com/gpu]
    flavors:
    - {name: std, resources: [{name: nvidia.com/gpu, nominalQuota: '8'}]}
status:
  conditions:
  - {type: Active, status: 'True', reason: Ready, message: Can admit new workloads, lastTransitionTime: '2026-08-26T06:00:00Z', observedGeneration: 1}
  pendingWorkloads: 1
  reservingWorkloads: 1
  admittedWorkloads: 1
  flavorsReservation:
  - {name: std, resources: [{name: nvidia.com/gpu, total: '8', borrowed: '0'}]}
  flavorsUsage:
  - {name: std, resources: [{name: nvidia.com/gpu, total: '8', borrowed: '0'}]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: team, namespace: lab}
spec: {clusterQueue: team, stopPolicy: None}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata:
  name: job-nightly-d7900
  namespace: lab
  uid: 8a3ed12d-1e3e-54d2-9c68-519df7afb268
  creationTimestamp: '2026-09-01T07:30:00Z'
  generation: 1
  finalizers: [kueue.x-k8s.io/resource-in-use]
  labels: {kueue.x-k8s.io/job-uid: bb075bad-ee8e-5a2f-ab5e-820060bf8c99}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: nightly, uid: bb075bad-ee8e-5a2f-ab5e-820060bf8c99, controller: true, blockOwnerDeletion: true}
spec:
  active: true
  queueName: team
  priority: 300
  priorityClassRef: {group: kueue.x-k8s.io, kind: WorkloadPriorityClass, name: standard}
  podSets:
  - name: main
    count: 1
    template:
      spec:
        restartPolicy: Never
        containers:
        - name: c
          image: example.org/app
          resources: {requests: {nvidia.com/gpu: '8'}, limits: {nvidia.com/gpu: '8'}}
status:
  conditions:
  - {type: QuotaReserved, status: 'True', reason: QuotaReserved, message: Quota reserved in ClusterQueue team, lastTransitionTime: '2026-09-01T07:30:00Z', observedGeneration: 1}
  - {type: Admitted, status: 'True', reason: Admitted, message: The workload is admitted, lastTransitionTime: '2026-09-01T07:30:00Z', observedGeneration: 1}
  - {type: PodsReady, status: 'True', reason: Started, message: All pods reached readiness and the workload is running, lastTransitionTime: '2026-09-01T07:30:00Z', observedGeneration: 1}
  admission:
    clusterQueue: team
    podSetAssignments:
    - {name: main, count: 1, flavors: {nvidia.com/gpu: std}, resourceUsage: {nvidia.com/gpu: '8'}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: hotfix
  namespace: lab
  uid: c097e719-be8e-5581-859a-c4445fff9b87
  creationTimestamp: '2026-09-01T10:45:00Z'
  labels: {kueue.x-k8s.io/queue-name: team, kueue.x-k8s.io/priority-class: rush}
spec:
  suspend: true
  parallelism: 1
  completions: 1
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: c
        image: example.org/app
        resources: {requests: {nvidia.com/gpu: '8'}, limits: {nvidia.com/gpu: '8'}}
      priorityClassName: routine
status:
  ready: 0
  conditions:
  - {type: Suspended, status: 'True', reason: JobSuspended, message: Job suspended, lastTransitionTime: '2026-09-01T10:45:00Z'}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata:
  name: job-hotfix-bd9c0
  namespace: lab
  uid: bcf2f25b-6400-5759-a350-42f9fb30a4c7
  creationTimestamp: '2026-09-01T10:45:00Z'
  generation: 1
  finalizers: [kueue.x-k8s.io/resource-in-use]
  labels: {kueue.x-k8s.io/job-uid: c097e719-be8e-5581-859a-c4445fff9b87}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: hotfix, uid: c097e719-be8e-5581-859a-c4445fff9b87, controller: true, blockOwnerDeletion: true}
spec:
  active: true
  queueName: team
  priority: 100
  priorityClassRef: {group: scheduling.k8s.io, kind: PriorityClass, name: routine}
  podSets:
  - name: main
    count: 1
    template:
      spec:
        restartPolicy: Never
        containers:
        - name: c
          image: example.org/app
          resources: {requests: {nvidia.com/gpu: '8'}, limits: {nvidia.com/gpu: '8'}}
        priorityClassName: routine
status:
  conditions:
  - {type: PodsReady, status: 'False', reason: WaitForStart, message: Not all pods are ready or succeeded, lastTransitionTime: '2026-09-01T10:45:00Z', observedGeneration: 1}
  - {type: QuotaReserved, status: 'False', reason: Pending, message: 'couldn''t assign flavors to pod set main: insufficient unused quota for nvidia.com/gpu in flavor std,
      8 more needed', lastTransitionTime: '2026-09-01T10:45:00Z', observedGeneration: 1}
  resourceRequests:
  - {name: main, resources: {nvidia.com/gpu: '8'}}
