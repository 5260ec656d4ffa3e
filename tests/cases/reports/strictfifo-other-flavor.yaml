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
metadata: {name: fast}
spec:
  nodeLabels: {pool: fast}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: slow}
spec:
  nodeLabels: {pool: slow}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: team}
spec:
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [nvidia.com/gpu]
    flavors:
    - name: fast
      resources:
      - {name: nvidia.com/gpu, nominalQuota: '8'}
    - name: slow
      resources:
      - {name: nvidia.com/gpu, nominalQuota: '8'}
  queueingStrategy: StrictFIFO
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: team, namespace: lab}
spec: {clusterQueue: team}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata:
  name: job-running-0a1b2
  namespace: lab
  uid: 4b962278-c10e-54d1-bbd5-16b17e49064b
  generation: 1
  creationTimestamp: '2026-09-01T10:00:00Z'
  labels: {kueue.x-k8s.io/job-uid: 8e0ef5a4-d48d-5cfc-bcca-0ca27d1e0841}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: running, uid: 8e0ef5a4-d48d-5cfc-bcca-0ca27d1e0841, controller: true}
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
        nodeSelector: {pool: fast}
status:
  conditions:
  - {type: QuotaReserved, status: 'True', reason: QuotaReserved, message: Quota reserved in ClusterQueue team, lastTransitionTime: '2026-09-01T10:00:00Z',
    observedGeneration: 1}
  - {type: Admitted, status: 'True', reason: Admitted, message: The workload is admitted, lastTransitionTime: '2026-09-01T10:00:00Z', observedGeneration: 1}
  admission:
    clusterQueue: team
    podSetAssignments:
    - name: main
      count: 1
      flavors: {nvidia.com/gpu: fast}
      resourceUsage: {nvidia.com/gpu: '8'}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata:
  name: job-head-0a1b2
  namespace: lab
  uid: 557224ba-c22a-5232-ae6d-f3f63a4d7e64
  generation: 1
  creationTimestamp: '2026-09-01T10:30:00Z'
  labels: {kueue.x-k8s.io/job-uid: 24223aae-fc62-516e-84ae-08710d1780e0}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: head, uid: 24223aae-fc62-516e-84ae-08710d1780e0, controller: true}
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
        nodeSelector: {pool: fast}
status:
  conditions:
  - {type: QuotaReserved, status: 'False', reason: Pending, message: 'couldn''t assign flavors to pod set main: insufficient unused quota for
      nvidia.com/gpu in flavor fast, 8 more needed', lastTransitionTime: '2026-09-01T10:30:00Z', observedGeneration: 1}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata:
  name: job-little-0a1b2
  namespace: lab
  uid: 7112a669-49ac-5db6-b463-6aba5aecaaf6
  generation: 1
  creationTimestamp: '2026-09-01T11:00:00Z'
  labels: {kueue.x-k8s.io/job-uid: dcdd8cf7-5a09-595e-8725-1e5514e958d6}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: little, uid: dcdd8cf7-5a09-595e-8725-1e5514e958d6, controller: true}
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
            requests: {nvidia.com/gpu: '1'}
            limits: {nvidia.com/gpu: '1'}
        nodeSelector: {pool: slow}
status:
  conditions: []
