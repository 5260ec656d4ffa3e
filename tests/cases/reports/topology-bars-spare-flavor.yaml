apiVersion: v1
kind: Namespace
metadata: {name: lab, labels: {kubernetes.io/metadata.name: lab}, creationTimestamp: '2026-08-26T06:00:00Z'}
---
apiVersion: v1
kind: Namespace
metadata: {name: just-created, creationTimestamp: '2026-09-01T12:00:00Z'}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Topology
metadata: {name: fabric}
spec: {levels: [{nodeLabel: kubernetes.io/hostname}]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: owned}
spec: {nodeLabels: {pool: owned}, topologyName: fabric}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: burst}
spec: {nodeLabels: {pool: burst}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: sim}
spec:
  namespaceSelector: {}
  queueingStrategy: BestEffortFIFO
  stopPolicy: None
  flavorFungibility: {whenCanBorrow: MayStopSearch, whenCanPreempt: TryNextFlavor}
  preemption: {borrowWithinCohort: {policy: Never}, reclaimWithinCohort: Never, withinClusterQueue: Never}
  resourceGroups:
  - coveredResources: [cpu]
    flavors:
    - {name: owned, resources: [{name: cpu, nominalQuota: '60'}]}
    - {name: burst, resources: [{name: cpu, nominalQuota: '200'}]}
status:
  conditions:
  - {type: Active, status: 'True', reason: Ready, message: Can admit new workloads, lastTransitionTime: '2026-08-26T06:00:00Z', observedGeneration: 1}
  pendingWorkloads: 1
  reservingWorkloads: 1
  admittedWorkloads: 1
  flavorsReservation:
  - {name: owned, resources: [{name: cpu, total: '48', borrowed: '0'}]}
  - {name: burst, resources: [{name: cpu, total: '0', borrowed: '0'}]}
  flavorsUsage:
  - {name: owned, resources: [{name: cpu, total: '48', borrowed: '0'}]}
  - {name: burst, resources: [{name: cpu, total: '0', borrowed: '0'}]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: sim, namespace: lab}
spec: {clusterQueue: sim, stopPolicy: None}
---
apiVersion: v1
kind: Node
metadata: {name: n1, creationTimestamp: '2026-08-26T06:00:00Z', labels: {kubernetes.io/hostname: n1, pool: owned}}
status:
  allocatable: {cpu: '64', memory: 256Gi, pods: '110'}
  capacity: {cpu: '64', memory: 256Gi, pods: '110'}
  conditions:
  - {type: Ready, status: 'True'}
---
apiVersion: v1
kind: Node
metadata: {name: n2, creationTimestamp: '2026-08-26T06:00:00Z', labels: {kubernetes.io/hostname: n2, pool: burst}}
status:
  allocatable: {cpu: '64', memory: 256Gi, pods: '110'}
  capacity: {cpu: '64', memory: 256Gi, pods: '110'}
  conditions:
  - {type: Ready, status: 'True'}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata:
  name: job-mesh-52da7
  namespace: lab
  uid: cf0a56e8-4099-5a2e-adc1-cfa7d5ed1238
  creationTimestamp: '2026-09-01T09:00:00Z'
  generation: 1
  finalizers: [kueue.x-k8s.io/resource-in-use]
  labels: {kueue.x-k8s.io/job-uid: d33aef36-faed-598d-ba78-b26dc9801866}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: mesh, uid: d33aef36-faed-598d-ba78-b26dc9801866, controller: true, blockOwnerDeletion: true}
spec:
  active: true
  queueName: sim
  priority: 0
  podSets:
  - name: main
    count: 1
    template:
      metadata: {annotations: {kueue.x-k8s.io/podset-unconstrained-topology: 'true'}}
      spec:
        restartPolicy: Never
        containers:
        - {name: c, image: example.org/app, resources: {requests: {cpu: '48'}}}
    topologyRequest: {unconstrained: true, podIndexLabel: batch.kubernetes.io/job-completion-index}
status:
  conditions:
  - {type: QuotaReserved, status: 'True', reason: QuotaReserved, message: Quota reserved in ClusterQueue sim, lastTransitionTime: '2026-09-01T09:00:00Z', observedGeneration: 1}
  - {type: Admitted, status: 'True', reason: Admitted, message: The workload is admitted, lastTransitionTime: '2026-09-01T09:00:00Z', observedGeneration: 1}
  - {type: PodsReady, status: 'True', reason: Started, message: All pods reached readiness and the workload is running, lastTransitionTime: '2026-09-01T09:00:00Z', observedGeneration: 1}
  admission:
    clusterQueue: sim
    podSetAssignments:
    - name: main
      count: 1
      flavors: {cpu: owned}
      resourceUsage: {cpu: '48'}
      topologyAssignment:
        levels: [kubernetes.io/hostname]
        slices:
        - {domainCount: 1, podCounts: {universal: 1}, valuesPerLevel: [{universal: n1}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: mesh-k7d2x
  namespace: lab
  uid: 564f2cf7-8671-54b2-96ef-5cd93462c41b
  creationTimestamp: '2026-09-01T09:00:00Z'
  labels: {batch.kubernetes.io/job-name: mesh, kueue.x-k8s.io/podset: main}
  annotations: {kueue.x-k8s.io/workload: job-mesh-52da7, kueue.x-k8s.io/podset-unconstrained-topology: 'true'}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: mesh, uid: d33aef36-faed-598d-ba78-b26dc9801866, controller: true, blockOwnerDeletion: true}
spec:
  restartPolicy: Never
  containers:
  - {name: c, image: example.org/app, resources: {requests: {cpu: '48'}}}
  nodeName: n1
  nodeSelector: {pool: owned, kubernetes.io/hostname: n1}
status: {phase: Running, conditions: [{type: PodScheduled, status: 'True'}, {type: Ready, status: 'True'}]}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: solve
  namespace: lab
  uid: 49a54f94-31a7-57d5-bf56-30b66f367303
  creationTimestamp: '2026-09-01T11:05:00Z'
  labels: {kueue.x-k8s.io/queue-name: sim}
spec:
  suspend: true
  parallelism: 1
  completions: 1
  template:
    metadata: {annotations: {kueue.x-k8s.io/podset-unconstrained-topology: 'true'}}
    spec:
      restartPolicy: Never
      containers:
      - {name: c, image: example.org/app, resources: {requests: {cpu: '32'}}}
status:
  ready: 0
  conditions:
  - {type: Suspended, status: 'True', reason: JobSuspended, message: Job suspended, lastTransitionTime: '2026-09-01T11:05:00Z'}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata:
  name: job-solve-f544e
  namespace: lab
  uid: 435f20a8-2b21-53f6-9152-dc2cfc9a0425
  creationTimestamp: '2026-09-01T11:05:00Z'
  generation: 1
  finalizers: [kueue.x-k8s.io/resource-in-use]
  labels: {kueue.x-k8s.io/job-uid: 49a54f94-31a7-57d5-bf56-30b66f367303}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: solve, uid: 49a54f94-31a7-57d5-bf56-30b66f367303, controller: true, blockOwnerDeletion: true}
spec:
  active: true
  queueName: sim
  priority: 0
  podSets:
  - name: main
    count: 1
    template:
      metadata: {annotations: {kueue.x-k8s.io/podset-unconstrained-topology: 'true'}}
      spec:
        restartPolicy: Never
        containers:
        - {name: c, image: example.org/app, resources: {requests: {cpu: '32'}}}
    topologyRequest: {unconstrained: true, podIndexLabel: batch.kubernetes.io/job-completion-index}
status:
  conditions:
  - {type: PodsReady, status: 'False', reason: WaitForStart, message: Not all pods are ready or succeeded, lastTransitionTime: '2026-09-01T11:05:00Z', observedGeneration: 1}
  - {type: QuotaReserved, status: 'False', reason: Pending, message: 'couldn''t assign flavors to pod set main: Flavor "burst" does not support TopologyAwareScheduling, insufficient
      unused quota for cpu in flavor owned, 20 more needed', lastTransitionTime: '2026-09-01T11:05:00Z', observedGeneration: 1}
  resourceRequests:
  - {name: main, resources: {cpu: '32'}}
