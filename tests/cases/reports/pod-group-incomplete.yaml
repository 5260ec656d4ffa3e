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
metadata: {name: team}
spec:
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [cpu, nvidia.com/gpu]
    flavors:
    - name: std
      resources:
      - {name: cpu, nominalQuota: '64'}
      - {name: nvidia.com/gpu, nominalQuota: '8'}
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
  labels: {kubernetes.io/hostname: n1}
spec:
  taints: []
status:
  allocatable: {cpu: '64', memory: 256Gi, pods: '110', ephemeral-storage: 500Gi, nvidia.com/gpu: '8'}
  capacity: {cpu: '64', memory: 256Gi, pods: '110', ephemeral-storage: 500Gi, nvidia.com/gpu: '8'}
  conditions:
  - {type: Ready, status: 'True'}
---
apiVersion: v1
kind: Pod
metadata:
  name: sky-0
  namespace: lab
  uid: eb1ef079-7709-54d0-9e4c-9c42f2ce94fa
  creationTimestamp: '2026-09-01T11:00:00Z'
  labels: {kueue.x-k8s.io/queue-name: team, kueue.x-k8s.io/pod-group-name: sky, kueue.x-k8s.io/managed: 'true'}
  annotations: {kueue.x-k8s.io/pod-group-total-count: '3'}
spec:
  restartPolicy: Never
  containers:
  - name: c
    image: example.com/app
    resources:
      requests: {nvidia.com/gpu: '1'}
      limits: {nvidia.com/gpu: '1'}
  schedulingGates:
  - {name: kueue.x-k8s.io/admission}
status:
  phase: Pending
  conditions:
  - {type: PodScheduled, status: 'False', reason: SchedulingGated}
---
apiVersion: v1
kind: Pod
metadata:
  name: sky-1
  namespace: lab
  uid: 9b95cba0-dd89-545d-9b0b-c221a6ccb4ed
  creationTimestamp: '2026-09-01T11:00:00Z'
  labels: {kueue.x-k8s.io/queue-name: team, kueue.x-k8s.io/pod-group-name: sky, kueue.x-k8s.io/managed: 'true'}
  annotations: {kueue.x-k8s.io/pod-group-total-count: '3'}
spec:
  restartPolicy: Never
  containers:
  - name: c
    image: example.com/app
    resources:
      requests: {nvidia.com/gpu: '1'}
      limits: {nvidia.com/gpu: '1'}
  schedulingGates:
  - {name: kueue.x-k8s.io/admission}
status:
  phase: Pending
  conditions:
  - {type: PodScheduled, status: 'False', reason: SchedulingGated}
