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
apiVersion: batch/v1
kind: Job
metadata:
  name: report
  namespace: lab
  uid: 0551aecb-3153-5826-877a-fa0b8da13bfa
  labels: {kueue.x-k8s.io/queue-name: team}
  creationTimestamp: '2026-09-01T11:00:00Z'
spec:
  suspend: true
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: c
        image: example.com/app
        resources:
          requests: {cpu: '1'}
          limits: {cpu: '1'}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata:
  name: job-report-0a1b2
  namespace: lab
  uid: e4b7143c-ec3c-52e0-8bf4-099d047e15b9
  generation: 1
  creationTimestamp: '2026-09-01T11:00:00Z'
  labels: {kueue.x-k8s.io/job-uid: 0551aecb-3153-5826-877a-fa0b8da13bfa}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: report, uid: 0551aecb-3153-5826-877a-fa0b8da13bfa, controller: true}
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
            requests: {cpu: '1'}
            limits: {cpu: '1'}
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
      flavors: {cpu: std}
      resourceUsage: {cpu: '1'}
