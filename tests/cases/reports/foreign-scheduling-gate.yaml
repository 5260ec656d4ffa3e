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
    - {name: std, resources: [{name: nvidia.com/gpu, nominalQuota: '8'}]}
status:
  conditions:
  - {type: Active, status: 'True', reason: Ready, message: Can admit new workloads, lastTransitionTime: '2026-08-26T06:00:00Z', observedGeneration: 1}
  pendingWorkloads: 0
  reservingWorkloads: 1
  admittedWorkloads: 1
  flavorsReservation:
  - {name: std, resources: [{name: nvidia.com/gpu, total: '2', borrowed: '0'}]}
  flavorsUsage:
  - {name: std, resources: [{name: nvidia.com/gpu, total: '2', borrowed: '0'}]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: team, namespace: lab}
spec: {clusterQueue: team, stopPolicy: None}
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
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata:
  name: pod-embed-cfff2
  namespace: lab
  uid: 5748a250-a991-5e7c-a73f-0f9635d4bc76
  creationTimestamp: '2026-09-01T11:38:00Z'
  generation: 1
  finalizers: [kueue.x-k8s.io/resource-in-use]
  labels: {kueue.x-k8s.io/job-uid: ced2bba1-7cc6-546b-a691-e92e3cddc100}
  ownerReferences:
  - {apiVersion: v1, kind: Pod, name: embed, uid: ced2bba1-7cc6-546b-a691-e92e3cddc100, controller: true, blockOwnerDeletion: true}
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
          resources: {requests: {nvidia.com/gpu: '2'}, limits: {nvidia.com/gpu: '2'}}
        schedulingGates:
        - {name: example.org/dataset-staged}
        - {name: kueue.x-k8s.io/admission}
status:
  conditions:
  - {type: QuotaReserved, status: 'True', reason: QuotaReserved, message: Quota reserved in ClusterQueue team, lastTransitionTime: '2026-09-01T11:38:00Z', observedGeneration: 1}
  - {type: Admitted, status: 'True', reason: Admitted, message: The workload is admitted, lastTransitionTime: '2026-09-01T11:38:00Z', observedGeneration: 1}
  - {type: PodsReady, status: 'False', reason: WaitForStart, message: Not all pods are ready or succeeded, lastTransitionTime: '2026-09-01T11:38:00Z', observedGeneration: 1}
  admission:
    clusterQueue: team
    podSetAssignments:
    - {name: main, count: 1, flavors: {nvidia.com/gpu: std}, resourceUsage: {nvidia.com/gpu: '2'}}
---
apiVersion: v1
kind: Pod
metadata:
  name: embed
  namespace: lab
  uid: ced2bba1-7cc6-546b-a691-e92e3cddc100
  creationTimestamp: '2026-09-01T11:38:00Z'
  finalizers: [kueue.x-k8s.io/managed]
  labels: {kueue.x-k8s.io/managed: 'true', kueue.x-k8s.io/queue-name: team, kueue.x-k8s.io/podset: main}
  annotations: {kueue.x-k8s.io/workload: pod-embed-cfff2}
spec:
  restartPolicy: Never
  containers:
  - name: c
    image: example.org/app
    resources: {requests: {nvidia.com/gpu: '2'}, limits: {nvidia.com/gpu: '2'}}
  schedulingGates:
  - {name: example.org/dataset-staged}
status:
  phase: Pending
  conditions:
  - {type: PodScheduled, status: 'False', reason: SchedulingGated, message: Scheduling is blocked due to non-empty scheduling gates, lastTransitionTime: '2026-09-01T11:38:00Z'}
