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
kind: Topology
metadata: {name: fabric}
spec:
  levels:
  - {nodeLabel: example.org/hall}
  - {nodeLabel: example.org/rack}
  - {nodeLabel: kubernetes.io/hostname}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: net}
spec:
  nodeLabels: {pool: net}
  topologyName: fabric
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: team}
spec:
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [nvidia.com/gpu]
    flavors:
    - name: net
      resources:
      - {name: nvidia.com/gpu, nominalQuota: '16'}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: team, namespace: lab}
spec: {clusterQueue: team}
---
apiVersion: v1
kind: Node
metadata:
  name: n1
  labels: {kubernetes.io/hostname: n1, pool: net, example.org/hall: h, example.org/rack: r1}
spec:
  taints: []
status:
  allocatable: {cpu: '64', memory: 256Gi, pods: '110', ephemeral-storage: 500Gi, nvidia.com/gpu: '8'}
  capacity: {cpu: '64', memory: 256Gi, pods: '110', ephemeral-storage: 500Gi, nvidia.com/gpu: '8'}
  conditions:
  - {type: Ready, status: 'True'}
---
apiVersion: v1
kind: Node
metadata:
  name: n2
  labels: {kubernetes.io/hostname: n2, pool: net, example.org/hall: h, example.org/rack: r1}
spec:
  taints: []
status:
  allocatable: {cpu: '64', memory: 256Gi, pods: '110', ephemeral-storage: 500Gi, nvidia.com/gpu: '8'}
  capacity: {cpu: '64', memory: 256Gi, pods: '110', ephemeral-storage: 500Gi, nvidia.com/gpu: '8'}
  conditions:
  - {type: Ready, status: 'True'}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata:
  name: job-winner-0a1b2
  namespace: lab
  uid: f90cbafd-0807-557f-8abe-f46c50940e73
  generation: 1
  creationTimestamp: '2026-09-01T11:00:00Z'
  labels: {kueue.x-k8s.io/job-uid: 8830d4cc-967e-5cf1-931b-bb8434c39ab1}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: winner, uid: 8830d4cc-967e-5cf1-931b-bb8434c39ab1, controller: true}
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
          image: example.com/app
          resources:
            requests: {nvidia.com/gpu: '8'}
            limits: {nvidia.com/gpu: '8'}
status:
  conditions:
  - {type: QuotaReserved, status: 'True', reason: QuotaReserved, message: Quota reserved in ClusterQueue team, lastTransitionTime: '2026-09-01T11:00:00Z',
    observedGeneration: 1}
  - {type: Admitted, status: 'True', reason: Admitted, message: The workload is admitted, lastTransitionTime: '2026-09-01T11:00:00Z', observedGeneration: 1}
  admission:
    clusterQueue: team
    podSetAssignments:
    - name: main
      count: 1
      flavors: {nvidia.com/gpu: net}
      resourceUsage: {nvidia.com/gpu: '8'}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata:
  name: job-loser-0a1b2
  namespace: lab
  uid: 8264aa9e-8cf3-5e50-a23e-c599dcb132ea
  generation: 1
  creationTimestamp: '2026-09-01T11:00:00Z'
  labels: {kueue.x-k8s.io/job-uid: 1662ec93-9c64-5573-87b6-fc26b79783b7}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: loser, uid: 1662ec93-9c64-5573-87b6-fc26b79783b7, controller: true}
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
          image: example.com/app
          resources:
            requests: {nvidia.com/gpu: '8'}
            limits: {nvidia.com/gpu: '8'}
status:
  conditions:
  - {type: QuotaReserved, status: 'True', reason: QuotaReserved, message: Quota reserved in ClusterQueue team, lastTransitionTime: '2026-09-01T11:00:00Z',
    observedGeneration: 1}
  - {type: Admitted, status: 'True', reason: Admitted, message: The workload is admitted, lastTransitionTime: '2026-09-01T11:00:00Z', observedGeneration: 1}
  admission:
    clusterQueue: team
    podSetAssignments:
    - name: main
      count: 1
      flavors: {nvidia.com/gpu: net}
      resourceUsage: {nvidia.com/gpu: '8'}
---
apiVersion: v1
kind: Pod
metadata:
  name: winner-0
  namespace: lab
  uid: 585aa3ec-1e20-5665-a328-04be04219917
  creationTimestamp: '2026-09-01T11:00:00Z'
  labels: {}
  annotations: {}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: winner, uid: 8830d4cc-967e-5cf1-931b-bb8434c39ab1, controller: true}
spec:
  restartPolicy: Never
  containers:
  - name: c
    image: example.com/app
    resources:
      requests: {nvidia.com/gpu: '8'}
      limits: {nvidia.com/gpu: '8'}
  nodeName: n1
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  name: loser-0
  namespace: lab
  uid: 1a0f7270-9c48-5a33-bfd9-fab672911ef5
  creationTimestamp: '2026-09-01T11:00:00Z'
  labels: {}
  annotations: {}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: loser, uid: 1662ec93-9c64-5573-87b6-fc26b79783b7, controller: true}
spec:
  restartPolicy: Never
  containers:
  - name: c
    image: example.com/app
    resources:
      requests: {nvidia.com/gpu: '8'}
      limits: {nvidia.com/gpu: '8'}
  nodeSelector: {kubernetes.io/hostname: n1, pool: net}
status:
  phase: Pending
  conditions:
  - {type: PodScheduled, status: 'False', reason: Unschedulable, message: '0/2 nodes are available: 1 Insufficient nvidia.com/gpu, 1 node(s) didn''t
      match Pod''s node affinity/selector.'}
