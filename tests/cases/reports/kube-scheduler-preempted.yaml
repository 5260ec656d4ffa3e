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
metadata: {name: background}
value: 10
preemptionPolicy: PreemptLowerPriority
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: serving}
value: 5000
preemptionPolicy: PreemptLowerPriority
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: research}
spec:
  namespaceSelector: {}
  queueingStrategy: BestEffortFIFO
  stopPolicy: None
  flavorFungibility: {whenCanBorrow: MayStopSearch, whenCanPreempt: TryNextFlavor}
  preemption: {borrowWithinCohort: {policy: Never}, reclaimWithinCohort: Never, withinClusterQueue: Never}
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
metadata: {name: research, namespace: lab}
spec: {clusterQueue: research, stopPolicy: None}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: product}
spec:
  namespaceSelector: {}
  queueingStrategy: BestEffortFIFO
  stopPolicy: None
  flavorFungibility: {whenCanBorrow: MayStopSearch, whenCanPreempt: TryNextFlavor}
  preemption: {borrowWithinCohort: {policy: Never}, reclaimWithinCohort: Never, withinClusterQueue: Never}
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
metadata: {name: product, namespace: lab}
spec: {clusterQueue: product, stopPolicy: None}
---
apiVersion: v1
kind: Node
metadata: {name: n1, creationTimestamp: '2026-08-26T06:00:00Z', labels: {kubernetes.io/hostname: n1}}
status:
  allocatable: {cpu: '64', memory: 256Gi, pods: '110', nvidia.com/gpu: '8'}
  capacity: {cpu: '64', memory: 256Gi, pods: '110', nvidia.com/gpu: '8'}
  conditions:
  - {type: Ready, status: 'True'}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: study
  namespace: lab
  uid: a83fb62b-6dfd-5c9b-b508-9394cad7f30e
  creationTimestamp: '2026-09-01T06:30:00Z'
  labels: {kueue.x-k8s.io/queue-name: research}
spec:
  suspend: false
  parallelism: 1
  completions: 1
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: c
        image: example.org/app
        resources: {requests: {nvidia.com/gpu: '8'}, limits: {nvidia.com/gpu: '8'}}
      priorityClassName: background
status: {active: 1, ready: 0, failed: 1, startTime: '2026-09-01T06:30:00Z'}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata:
  name: job-study-88553
  namespace: lab
  uid: 29aecf09-50e1-5ec9-924b-ff00846f2e18
  creationTimestamp: '2026-09-01T06:30:00Z'
  generation: 1
  finalizers: [kueue.x-k8s.io/resource-in-use]
  labels: {kueue.x-k8s.io/job-uid: a83fb62b-6dfd-5c9b-b508-9394cad7f30e}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: study, uid: a83fb62b-6dfd-5c9b-b508-9394cad7f30e, controller: true, blockOwnerDeletion: true}
spec:
  active: true
  queueName: research
  priority: 10
  priorityClassRef: {group: scheduling.k8s.io, kind: PriorityClass, name: background}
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
        priorityClassName: background
status:
  conditions:
  - {type: QuotaReserved, status: 'True', reason: QuotaReserved, message: Quota reserved in ClusterQueue research, lastTransitionTime: '2026-09-01T06:30:00Z', observedGeneration: 1}
  - {type: Admitted, status: 'True', reason: Admitted, message: The workload is admitted, lastTransitionTime: '2026-09-01T06:30:00Z', observedGeneration: 1}
  - {type: PodsReady, status: 'False', reason: WaitForRecovery, message: 'At least one pod has failed, waiting for recovery', lastTransitionTime: '2026-09-01T11:46:00Z', observedGeneration: 1}
  admission:
    clusterQueue: research
    podSetAssignments:
    - {name: main, count: 1, flavors: {nvidia.com/gpu: std}, resourceUsage: {nvidia.com/gpu: '8'}}
---
apiVersion: v1
kind: Pod
metadata:
  name: study-r9t5b
  namespace: lab
  uid: 9befcdba-11d9-55f0-888c-0eb6f38a067d
  creationTimestamp: '2026-09-01T11:47:00Z'
  labels: {batch.kubernetes.io/job-name: study, kueue.x-k8s.io/podset: main}
  annotations: {kueue.x-k8s.io/workload: job-study-88553}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: study, uid: a83fb62b-6dfd-5c9b-b508-9394cad7f30e, controller: true, blockOwnerDeletion: true}
spec:
  restartPolicy: Never
  containers:
  - name: c
    image: example.org/app
    resources: {requests: {nvidia.com/gpu: '8'}, limits: {nvidia.com/gpu: '8'}}
  priorityClassName: background
  priority: 10
status:
  phase: Pending
  conditions:
  - {type: PodScheduled, status: 'False', reason: Unschedulable, message: '0/1 nodes are available: 1 Insufficient nvidia.com/gpu. preemption: 0/1 nodes are available: 1 No
      preemption victims found for incoming pod.', lastTransitionTime: '2026-09-01T11:47:00Z'}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata:
  name: job-score-75ebc
  namespace: lab
  uid: f234fbbd-dfe1-5fbf-81a1-d290315303ef
  creationTimestamp: '2026-09-01T11:46:00Z'
  generation: 1
  finalizers: [kueue.x-k8s.io/resource-in-use]
  labels: {kueue.x-k8s.io/job-uid: a5267792-21f1-5b22-b16c-02a3ed6abfe0}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: score, uid: a5267792-21f1-5b22-b16c-02a3ed6abfe0, controller: true, blockOwnerDeletion: true}
spec:
  active: true
  queueName: product
  priority: 5000
  priorityClassRef: {group: scheduling.k8s.io, kind: PriorityClass, name: serving}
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
        priorityClassName: serving
status:
  conditions:
  - {type: QuotaReserved, status: 'True', reason: QuotaReserved, message: Quota reserved in ClusterQueue product, lastTransitionTime: '2026-09-01T11:46:00Z', observedGeneration: 1}
  - {type: Admitted, status: 'True', reason: Admitted, message: The workload is admitted, lastTransitionTime: '2026-09-01T11:46:00Z', observedGeneration: 1}
  - {type: PodsReady, status: 'True', reason: Started, message: All pods reached readiness and the workload is running, lastTransitionTime: '2026-09-01T11:47:00Z', observedGeneration: 1}
  admission:
    clusterQueue: product
    podSetAssignments:
    - {name: main, count: 1, flavors: {nvidia.com/gpu: std}, resourceUsage: {nvidia.com/gpu: '8'}}
---
apiVersion: v1
kind: Pod
metadata:
  name: score-h2v6n
  namespace: lab
  uid: a4f724f6-d62f-561e-a77b-8f344bc4a1f2
  creationTimestamp: '2026-09-01T11:46:00Z'
  labels: {batch.kubernetes.io/job-name: score, kueue.x-k8s.io/podset: main}
  annotations: {kueue.x-k8s.io/workload: job-score-75ebc}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: score, uid: a5267792-21f1-5b22-b16c-02a3ed6abfe0, controller: true, blockOwnerDeletion: true}
spec:
  restartPolicy: Never
  containers:
  - name: c
    image: example.org/app
    resources: {requests: {nvidia.com/gpu: '8'}, limits: {nvidia.com/gpu: '8'}}
  priorityClassName: serving
  priority: 5000
  nodeName: n1
status: {phase: Running, conditions: [{type: PodScheduled, status: 'True'}, {type: Ready, status: 'True'}]}
---
apiVersion: v1
kind: Event
metadata: {name: study-c8z4f.43973e38a6614291, namespace: lab, creationTimestamp: '2026-09-01T11:46:00Z'}
involvedObject: {apiVersion: v1, kind: Pod, name: study-c8z4f, namespace: lab, uid: 60318194-2f18-5d4e-904e-856bb7a8be22}
type: Normal
reason: Preempted
message: Preempted by pod a4f724f6-d62f-561e-a77b-8f344bc4a1f2 on node n1
reportingComponent: default-scheduler
firstTimestamp: '2026-09-01T11:46:00Z'
lastTimestamp: '2026-09-01T11:46:00Z'
count: 1
