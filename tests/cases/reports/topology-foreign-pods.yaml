apiVersion: v1
kind: Namespace
metadata: {name: lab, labels: {kubernetes.io/metadata.name: lab}, creationTimestamp: '2026-08-26T06:00:00Z'}
---
apiVersion: v1
kind: Namespace
metadata: {name: just-created, creationTimestamp: '2026-09-01T12:00:00Z'}
---
apiVersion: v1
kind: Namespace
metadata:
  name: node-checks
  labels: {kubernetes.io/metadata.name: node-checks}
  creationTimestamp: '2026-08-26T06:00:00Z'
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: training}
value: 500
preemptionPolicy: PreemptLowerPriority
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: idle-check}
value: -5
preemptionPolicy: PreemptLowerPriority
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Topology
metadata: {name: fabric}
spec: {levels: [{nodeLabel: example.org/rack}, {nodeLabel: kubernetes.io/hostname}]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: net}
spec: {nodeLabels: {pool: net}, topologyName: fabric}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: train}
spec:
  namespaceSelector: {}
  queueingStrategy: BestEffortFIFO
  stopPolicy: None
  flavorFungibility: {whenCanBorrow: MayStopSearch, whenCanPreempt: TryNextFlavor}
  preemption: {borrowWithinCohort: {policy: Never}, reclaimWithinCohort: Never, withinClusterQueue: LowerPriority}
  resourceGroups:
  - coveredResources: [nvidia.com/gpu]
    flavors:
    - {name: net, resources: [{name: nvidia.com/gpu, nominalQuota: '16'}]}
status:
  conditions:
  - {type: Active, status: 'True', reason: Ready, message: Can admit new workloads, lastTransitionTime: '2026-08-26T06:00:00Z', observedGeneration: 1}
  pendingWorkloads: 1
  reservingWorkloads: 0
  admittedWorkloads: 0
  flavorsReservation:
  - {name: net, resources: [{name: nvidia.com/gpu, total: '0', borrowed: '0'}]}
  flavorsUsage:
  - {name: net, resources: [{name: nvidia.com/gpu, total: '0', borrowed: '0'}]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: train, namespace: lab}
spec: {clusterQueue: train, stopPolicy: None}
---
apiVersion: v1
kind: Node
metadata:
  name: n1
  creationTimestamp: '2026-08-26T06:00:00Z'
  labels: {kubernetes.io/hostname: n1, pool: net, example.org/rack: r1}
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
  labels: {kubernetes.io/hostname: n2, pool: net, example.org/rack: r1}
status:
  allocatable: {cpu: '64', memory: 256Gi, pods: '110', nvidia.com/gpu: '8'}
  capacity: {cpu: '64', memory: 256Gi, pods: '110', nvidia.com/gpu: '8'}
  conditions:
  - {type: Ready, status: 'True'}
---
apiVersion: v1
kind: Pod
metadata: {name: burn-in-n1, namespace: node-checks, uid: c2f68314-29e9-5ae2-81d0-416385aa6052, creationTimestamp: '2026-09-01T11:15:00Z'}
spec:
  restartPolicy: Never
  containers:
  - name: c
    image: example.org/app
    resources: {requests: {nvidia.com/gpu: '8'}, limits: {nvidia.com/gpu: '8'}}
  nodeName: n1
  priorityClassName: idle-check
  priority: -5
status: {phase: Running, conditions: [{type: PodScheduled, status: 'True'}, {type: Ready, status: 'True'}]}
---
apiVersion: v1
kind: Pod
metadata: {name: burn-in-n2, namespace: node-checks, uid: 18bd89d8-bea2-549a-9ef2-cd6ad16a7641, creationTimestamp: '2026-09-01T11:15:00Z'}
spec:
  restartPolicy: Never
  containers:
  - name: c
    image: example.org/app
    resources: {requests: {nvidia.com/gpu: '8'}, limits: {nvidia.com/gpu: '8'}}
  nodeName: n2
  priorityClassName: idle-check
  priority: -5
status: {phase: Running, conditions: [{type: PodScheduled, status: 'True'}, {type: Ready, status: 'True'}]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata:
  name: ring
  namespace: lab
  uid: 4b1b3a25-33ec-5e49-94fe-4b0dee963a5e
  creationTimestamp: '2026-09-01T11:25:00Z'
  generation: 1
  finalizers: [kueue.x-k8s.io/resource-in-use]
  ownerReferences:
  - {apiVersion: v1, kind: Pod, name: ring-0, uid: 179a397c-97e4-5ff0-8f37-2a3a866d5531}
  - {apiVersion: v1, kind: Pod, name: ring-1, uid: 4a03367c-d705-5aab-8c92-5ac5ef235c26}
  annotations: {kueue.x-k8s.io/is-group-workload: 'true'}
spec:
  active: true
  queueName: train
  priority: 500
  priorityClassRef: {group: scheduling.k8s.io, kind: PriorityClass, name: training}
  podSets:
  - name: 5c1e9a70
    count: 2
    template:
      metadata: {annotations: {kueue.x-k8s.io/podset-required-topology: example.org/rack}}
      spec:
        restartPolicy: Never
        containers:
        - name: c
          image: example.org/app
          resources: {requests: {nvidia.com/gpu: '8'}, limits: {nvidia.com/gpu: '8'}}
        priorityClassName: training
        priority: 500
        schedulingGates:
        - {name: kueue.x-k8s.io/admission}
        - {name: kueue.x-k8s.io/topology}
    topologyRequest: {required: example.org/rack, podIndexLabel: kueue.x-k8s.io/pod-group-pod-index}
status:
  conditions:
  - {type: PodsReady, status: 'False', reason: WaitForStart, message: Not all pods are ready or succeeded, lastTransitionTime: '2026-09-01T11:25:00Z', observedGeneration: 1}
  - {type: QuotaReserved, status: 'False', reason: Pending, message: 'couldn''t assign flavors to pod set 5c1e9a70: topology "fabric" doesn''t allow to fit any of 2 pod(s).
      Total nodes: 2; excluded: resource "nvidia.com/gpu": 2', lastTransitionTime: '2026-09-01T11:25:00Z', observedGeneration: 1}
  resourceRequests:
  - {name: 5c1e9a70, resources: {nvidia.com/gpu: '16'}}
---
apiVersion: v1
kind: Pod
metadata:
  name: ring-0
  namespace: lab
  uid: 179a397c-97e4-5ff0-8f37-2a3a866d5531
  creationTimestamp: '2026-09-01T11:25:00Z'
  finalizers: [kueue.x-k8s.io/managed]
  labels: {kueue.x-k8s.io/managed: 'true', kueue.x-k8s.io/queue-name: train, kueue.x-k8s.io/pod-group-name: ring, kueue.x-k8s.io/pod-group-pod-index: '0'}
  annotations: {kueue.x-k8s.io/podset-required-topology: example.org/rack, kueue.x-k8s.io/pod-group-total-count: '2', kueue.x-k8s.io/role-hash: 5c1e9a70}
spec:
  restartPolicy: Never
  containers:
  - name: c
    image: example.org/app
    resources: {requests: {nvidia.com/gpu: '8'}, limits: {nvidia.com/gpu: '8'}}
  priorityClassName: training
  priority: 500
  schedulingGates:
  - {name: kueue.x-k8s.io/admission}
  - {name: kueue.x-k8s.io/topology}
status:
  phase: Pending
  conditions:
  - {type: PodScheduled, status: 'False', reason: SchedulingGated, message: Scheduling is blocked due to non-empty scheduling gates, lastTransitionTime: '2026-09-01T11:25:00Z'}
---
apiVersion: v1
kind: Pod
metadata:
  name: ring-1
  namespace: lab
  uid: 4a03367c-d705-5aab-8c92-5ac5ef235c26
  creationTimestamp: '2026-09-01T11:25:00Z'
  finalizers: [kueue.x-k8s.io/managed]
  labels: {kueue.x-k8s.io/managed: 'true', kueue.x-k8s.io/queue-name: train, kueue.x-k8s.io/pod-group-name: ring, kueue.x-k8s.io/pod-group-pod-index: '1'}
  annotations: {kueue.x-k8s.io/podset-required-topology: example.org/rack, kueue.x-k8s.io/pod-group-total-count: '2', kueue.x-k8s.io/role-hash: 5c1e9a70}
spec:
  restartPolicy: Never
  containers:
  - name: c
    image: example.org/app
    resources: {requests: {nvidia.com/gpu: '8'}, limits: {nvidia.com/gpu: '8'}}
  priorityClassName: training
  priority: 500
  schedulingGates:
  - {name: kueue.x-k8s.io/admission}
  - {name: kueue.x-k8s.io/topology}
status:
  phase: Pending
  conditions:
  - {type: PodScheduled, status: 'False', reason: SchedulingGated, message: Scheduling is blocked due to non-empty scheduling gates, lastTransitionTime: '2026-09-01T11:25:00Z'}
