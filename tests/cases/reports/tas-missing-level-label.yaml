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
  labels: {kubernetes.io/hostname: n1, pool: net, example.org/rack: r1}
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
  labels: {kubernetes.io/hostname: n2, pool: net, example.org/rack: r1}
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
  name: job-ring-0a1b2
  namespace: lab
  uid: 83644334-e5d4-5dc7-ad8f-c512c0044ff8
  generation: 1
  creationTimestamp: '2026-09-01T11:00:00Z'
  labels: {kueue.x-k8s.io/job-uid: 5d7baccf-ce91-5bb0-8daf-06d06c11ca61}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: ring, uid: 5d7baccf-ce91-5bb0-8daf-06d06c11ca61, controller: true}
spec:
  active: true
  queueName: team
  priority: 0
  podSets:
  - name: main
    count: 2
    template:
      spec:
        restartPolicy: Never
        containers:
        - name: c
          image: example.com/app
          resources:
            requests: {nvidia.com/gpu: '8'}
            limits: {nvidia.com/gpu: '8'}
    topologyRequest: {preferred: example.org/rack}
status:
  conditions:
  - {type: QuotaReserved, status: 'False', reason: Pending, message: 'couldn''t assign flavors to pod set main: no topology domains at level:
      example.org/rack', lastTransitionTime: '2026-09-01T11:00:00Z', observedGeneration: 1}
