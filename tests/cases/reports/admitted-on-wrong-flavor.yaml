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
metadata: {name: shared}
spec: {nodeLabels: {example.org/pool: shared}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: large}
spec: {nodeLabels: {example.org/gpu-model: large}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: team}
spec:
  namespaceSelector: {}
  queueingStrategy: BestEffortFIFO
  stopPolicy: None
  flavorFungibility: {whenCanBorrow: MayStopSearch, whenCanPreempt: TryNextFlavor}
  preemption: {borrowWithinCohort: {policy: Never}, reclaimWithinCohort: Never, withinClusterQueue: Never}
  resourceGroups:
  - coveredResources: [nvidia.com/gpu]
    flavors:
    - {name: shared, resources: [{name: nvidia.com/gpu, nominalQuota: '8'}]}
    - {name: large, resources: [{name: nvidia.com/gpu, nominalQuota: '8'}]}
status:
  conditions:
  - {type: Active, status: 'True', reason: Ready, message: Can admit new workloads, lastTransitionTime: '2026-08-26T06:00:00Z', observedGeneration: 1}
  pendingWorkloads: 0
  reservingWorkloads: 1
  admittedWorkloads: 1
  flavorsReservation:
  - {name: shared, resources: [{name: nvidia.com/gpu, total: '4', borrowed: '0'}]}
  - {name: large, resources: [{name: nvidia.com/gpu, total: '0', borrowed: '0'}]}
  flavorsUsage:
  - {name: shared, resources: [{name: nvidia.com/gpu, total: '4', borrowed: '0'}]}
  - {name: large, resources: [{name: nvidia.com/gpu, total: '0', borrowed: '0'}]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: team, namespace: lab}
spec: {clusterQueue: team, stopPolicy: None}
---
apiVersion: v1
kind: Node
metadata:
  name: n1
  creationTimestamp: '2026-08-26T06:00:00Z'
  labels: {kubernetes.io/hostname: n1, example.org/pool: shared, example.org/gpu-model: small}
status:
  allocatable: {cpu: '64', memory: 256Gi, pods: '110', nvidia.com/gpu: '8'}
  capacity: {cpu: '64', memory: 256Gi, pods: '110', nvidia.com/gpu: '8'}
  conditions:
  - {type: Ready, status: 'True'}
---
apiVersion: v1
kind: Node
metadata:
  name: n2
  creationTimestamp: '2026-08-26T06:00:00Z'
  labels: {kubernetes.io/hostname: n2, example.org/pool: premium, example.org/gpu-model: large}
status:
  allocatable: {cpu: '64', memory: 256Gi, pods: '110', nvidia.com/gpu: '8'}
  capacity: {cpu: '64', memory: 256Gi, pods: '110', nvidia.com/gpu: '8'}
  conditions:
  - {type: Ready, status: 'True'}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: finetune
  namespace: lab
  uid: a5f0681b-3897-5863-b195-d22a2206ca4d
  creationTimestamp: '2026-09-01T11:42:00Z'
  labels: {kueue.x-k8s.io/queue-name: team}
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
        resources: {requests: {nvidia.com/gpu: '4'}, limits: {nvidia.com/gpu: '4'}}
      nodeSelector: {example.org/gpu-model: large, example.org/pool: shared}
status: {active: 1, ready: 0, startTime: '2026-09-01T11:42:00Z'}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata:
  name: job-finetune-62d0e
  namespace: lab
  uid: 65006830-8724-5145-b8f1-0021c78bf30d
  creationTimestamp: '2026-09-01T11:42:00Z'
  generation: 1
  finalizers: [kueue.x-k8s.io/resource-in-use]
  labels: {kueue.x-k8s.io/job-uid: a5f0681b-3897-5863-b195-d22a2206ca4d}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: finetune, uid: a5f0681b-3897-5863-b195-d22a2206ca4d, controller: true, blockOwnerDeletion: true}
spec:
  active: true
  queueName: team
  priority: 0
  podSets:
  - name: main
    count: 1
    template:
      spec:
        restartPolicy: Never
        containers:
        - name: c
          image: example.org/app
          resources: {requests: {nvidia.com/gpu: '4'}, limits: {nvidia.com/gpu: '4'}}
        nodeSelector: {example.org/gpu-model: large}
status:
  conditions:
  - {type: QuotaReserved, status: 'True', reason: QuotaReserved, message: Quota reserved in ClusterQueue team, lastTransitionTime: '2026-09-01T11:42:00Z', observedGeneration: 1}
  - {type: Admitted, status: 'True', reason: Admitted, message: The workload is admitted, lastTransitionTime: '2026-09-01T11:42:00Z', observedGeneration: 1}
  - {type: PodsReady, status: 'False', reason: WaitForStart, message: Not all pods are ready or succeeded, lastTransitionTime: '2026-09-01T11:42:00Z', observedGeneration: 1}
  admission:
    clusterQueue: team
    podSetAssignments:
    - {name: main, count: 1, flavors: {nvidia.com/gpu: shared}, resourceUsage: {nvidia.com/gpu: '4'}}
---
apiVersion: v1
kind: Pod
metadata:
  name: finetune-w4m8q
  namespace: lab
  uid: d0bc1e68-0b01-5de8-b2e4-67eca98247dc
  creationTimestamp: '2026-09-01T11:42:00Z'
  labels: {batch.kubernetes.io/job-name: finetune, kueue.x-k8s.io/podset: main}
  annotations: {kueue.x-k8s.io/workload: job-finetune-62d0e}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: finetune, uid: a5f0681b-3897-5863-b195-d22a2206ca4d, controller: true, blockOwnerDeletion: true}
spec:
  restartPolicy: Never
  containers:
  - name: c
    image: example.org/app
    resources: {requests: {nvidia.com/gpu: '4'}, limits: {nvidia.com/gpu: '4'}}
  nodeSelector: {example.org/gpu-model: large, example.org/pool: shared}
status:
  phase: Pending
  conditions:
  - {type: PodScheduled, status: 'False', reason: Unschedulable, message: '0/2 nodes are available: 2 node(s) didn''t match Pod''s node affinity/selector. preemption: 0/2 nodes
      are available: 2 Preemption is not helpful for scheduling.', lastTransitionTime: '2026-09-01T11:42:00Z'}
