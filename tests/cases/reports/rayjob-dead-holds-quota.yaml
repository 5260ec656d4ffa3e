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
apiVersion: ray.io/v1
kind: RayJob
metadata: {name: broken, namespace: lab, uid: ab986ad8-15c4-5c25-8ab4-baf98cd3246b}
spec: {}
status: {jobDeploymentStatus: ValidationFailed}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata:
  name: rayjob-broken-0a1b2
  namespace: lab
  uid: d558f11b-689d-5dde-9dca-59d4ec0ceeec
  generation: 1
  creationTimestamp: '2026-08-18T14:40:00Z'
  labels: {kueue.x-k8s.io/job-uid: ab986ad8-15c4-5c25-8ab4-baf98cd3246b}
  ownerReferences:
  - {apiVersion: ray.io/v1, kind: RayJob, name: broken, uid: ab986ad8-15c4-5c25-8ab4-baf98cd3246b, controller: true}
spec:
  active: true
  queueName: team
  priority: 0
  podSets:
  - name: head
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
  - {type: QuotaReserved, status: 'True', reason: QuotaReserved, message: Quota reserved in ClusterQueue team, lastTransitionTime: '2026-08-18T14:40:00Z',
    observedGeneration: 1}
  - {type: Admitted, status: 'True', reason: Admitted, message: The workload is admitted, lastTransitionTime: '2026-08-18T14:40:00Z', observedGeneration: 1}
  admission:
    clusterQueue: team
    podSetAssignments:
    - name: head
      count: 1
      flavors: {nvidia.com/gpu: std}
      resourceUsage: {nvidia.com/gpu: '8'}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata:
  name: job-next-0a1b2
  namespace: lab
  uid: fe26847b-d0ef-52b5-bc54-58afc236d3f3
  generation: 1
  creationTimestamp: '2026-09-01T11:00:00Z'
  labels: {kueue.x-k8s.io/job-uid: f5cf5e1f-3c1b-5b49-80ea-7a21ef11c5d3}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: next, uid: f5cf5e1f-3c1b-5b49-80ea-7a21ef11c5d3, controller: true}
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
  - {type: QuotaReserved, status: 'False', reason: Pending, message: 'couldn''t assign flavors to pod set main: insufficient unused quota for
      nvidia.com/gpu in flavor std, 8 more needed', lastTransitionTime: '2026-09-01T11:00:00Z', observedGeneration: 1}
