apiVersion: v1
kind: Namespace
metadata: {name: lab, labels: {kubernetes.io/metadata.name: lab}, creationTimestamp: '2026-08-26T06:00:00Z'}
---
apiVersion: v1
kind: Namespace
metadata: {name: just-created, creationTimestamp: '2026-09-01T12:00:00Z'}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: kueue-manager-config, namespace: kueue-system}
data:
  controller_manager_config.yaml: |
    apiVersion: config.kueue.x-k8s.io/v1beta2
    kind: Configuration
    waitForPodsReady:
      timeout: 10m
      requeuingStrategy:
        backoffLimitCount: 2
    integrations:
      frameworks:
      - batch/job
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: spot}
spec: {nodeLabels: {capacity: spot}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: cheap}
spec:
  namespaceSelector: {}
  queueingStrategy: BestEffortFIFO
  stopPolicy: None
  flavorFungibility: {whenCanBorrow: MayStopSearch, whenCanPreempt: TryNextFlavor}
  preemption: {borrowWithinCohort: {policy: Never}, reclaimWithinCohort: Never, withinClusterQueue: Never}
  resourceGroups:
  - coveredResources: [nvidia.com/gpu]
    flavors:
    - {name: spot, resources: [{name: nvidia.com/gpu, nominalQuota: '16'}]}
status:
  conditions:
  - {type: Active, status: 'True', reason: Ready, message: Can admit new workloads, lastTransitionTime: '2026-08-26T06:00:00Z', observedGeneration: 1}
  pendingWorkloads: 0
  reservingWorkloads: 0
  admittedWorkloads: 0
  flavorsReservation:
  - {name: spot, resources: [{name: nvidia.com/gpu, total: '0', borrowed: '0'}]}
  flavorsUsage:
  - {name: spot, resources: [{name: nvidia.com/gpu, total: '0', borrowed: '0'}]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: cheap, namespace: lab}
spec: {clusterQueue: cheap, stopPolicy: None}
---
apiVersion: v1
kind: Node
metadata:
  name: spot-1
  creationTimestamp: '2026-09-01T11:20:00Z'
  labels: {kubernetes.io/hostname: spot-1, capacity: spot}
status:
  allocatable: {cpu: '64', memory: 256Gi, pods: '110', nvidia.com/gpu: '8'}
  capacity: {cpu: '64', memory: 256Gi, pods: '110', nvidia.com/gpu: '8'}
  conditions:
  - {type: Ready, status: 'True'}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: render
  namespace: lab
  uid: a8fcc39f-4986-5260-977f-f5eb1dc6eaa0
  creationTimestamp: '2026-09-01T08:00:00Z'
  labels: {kueue.x-k8s.io/queue-name: cheap}
spec:
  suspend: true
  parallelism: 2
  completions: 2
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
  - {type: Suspended, status: 'True', reason: JobSuspended, message: Job suspended, lastTransitionTime: '2026-09-01T08:33:00Z'}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata:
  name: job-render-37eca
  namespace: lab
  uid: a360ca45-d132-52f5-8525-55022aa879fe
  creationTimestamp: '2026-09-01T08:00:00Z'
  generation: 2
  finalizers: [kueue.x-k8s.io/resource-in-use]
  labels: {kueue.x-k8s.io/job-uid: a8fcc39f-4986-5260-977f-f5eb1dc6eaa0}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: render, uid: a8fcc39f-4986-5260-977f-f5eb1dc6eaa0, controller: true, blockOwnerDeletion: true}
spec:
  active: false
  queueName: cheap
  priority: 0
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
  - {type: QuotaReserved, status: 'False', reason: Pending, message: The workload is deactivated due to exceeding the maximum number of re-queuing retries, lastTransitionTime: '2026-09-01T08:33:00Z',
    observedGeneration: 2}
  - {type: Evicted, status: 'True', reason: DeactivatedDueToRequeuingLimitExceeded, message: The workload is deactivated due to exceeding the maximum number of re-queuing retries,
    lastTransitionTime: '2026-09-01T08:33:00Z', observedGeneration: 2}
  - {type: Admitted, status: 'False', reason: NoReservation, message: The workload has no reservation, lastTransitionTime: '2026-09-01T08:33:00Z', observedGeneration: 2}
  - {type: Requeued, status: 'False', reason: DeactivatedDueToRequeuingLimitExceeded, message: The workload is deactivated due to exceeding the maximum number of re-queuing
      retries, lastTransitionTime: '2026-09-01T08:33:00Z', observedGeneration: 2}
  - {type: DeactivationTarget, status: 'True', reason: RequeuingLimitExceeded, message: exceeding the maximum number of re-queuing retries, lastTransitionTime: '2026-09-01T08:33:00Z',
    observedGeneration: 2}
  - {type: PodsReady, status: 'False', reason: WaitForStart, message: Not all pods are ready or succeeded, lastTransitionTime: '2026-09-01T08:00:00Z', observedGeneration: 1}
  accumulatedPastExecutionTimeSeconds: 1800
  schedulingStats:
    evictions:
    - {reason: PodsReadyTimeout, underlyingCause: WaitForStart, count: 2}
    - {reason: Deactivated, underlyingCause: RequeuingLimitExceeded, count: 1}
