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
apiVersion: kueue.x-k8s.io/v1beta1
kind: ResourceFlavor
metadata: {name: big}
spec: {}
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: ResourceFlavor
metadata: {name: small}
spec: {}
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: ClusterQueue
metadata: {name: team}
spec:
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [nvidia.com/gpu]
    flavors:
    - name: big
      resources:
      - {name: nvidia.com/gpu, nominalQuota: '16'}
    - name: small
      resources:
      - {name: nvidia.com/gpu, nominalQuota: '8'}
  preemption: {withinClusterQueue: LowerPriority}
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: LocalQueue
metadata: {name: team, namespace: lab}
spec: {clusterQueue: team}
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: Workload
metadata:
  name: pytorchjob-old-0a1b2
  namespace: lab
  uid: 735d774a-b368-5706-8718-e12f76c91220
  generation: 1
  creationTimestamp: '2026-09-01T10:00:00Z'
  labels: {kueue.x-k8s.io/job-uid: 7d6d0f8f-2343-51ac-985a-df1f11bd4fd5}
  ownerReferences:
  - {apiVersion: kubeflow.org/v1, kind: PyTorchJob, name: old, uid: 7d6d0f8f-2343-51ac-985a-df1f11bd4fd5, controller: true}
spec:
  active: true
  queueName: team
  priority: 100
  podSets:
  - name: master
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
  - name: worker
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
status:
  conditions:
  - {type: QuotaReserved, status: 'True', reason: QuotaReserved, message: Quota reserved in ClusterQueue team, lastTransitionTime: '2026-09-01T10:00:00Z',
    observedGeneration: 1}
  - {type: Admitted, status: 'True', reason: Admitted, message: The workload is admitted, lastTransitionTime: '2026-09-01T10:00:00Z', observedGeneration: 1}
  admission:
    clusterQueue: team
    podSetAssignments:
    - name: master
      count: 1
      flavors: {nvidia.com/gpu: small}
      resourceUsage: {nvidia.com/gpu: '8'}
    - name: worker
      count: 2
      flavors: {nvidia.com/gpu: big}
      resourceUsage: {nvidia.com/gpu: '16'}
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: Workload
metadata:
  name: pytorchjob-urgent-0a1b2
  namespace: lab
  uid: 53f20c26-3a76-5c0b-b63e-2f762dbecc50
  generation: 1
  creationTimestamp: '2026-09-01T11:00:00Z'
  labels: {kueue.x-k8s.io/job-uid: 872c819e-75a4-5acd-9675-836fc6eeeb53}
  ownerReferences:
  - {apiVersion: kubeflow.org/v1, kind: PyTorchJob, name: urgent, uid: 872c819e-75a4-5acd-9675-836fc6eeeb53, controller: true}
spec:
  active: true
  queueName: team
  priority: 1000
  podSets:
  - name: master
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
  - name: worker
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
status:
  conditions:
  - {type: QuotaReserved, status: 'False', reason: Pending, message: 'couldn''t assign flavors to pod set master: insufficient unused quota for
      nvidia.com/gpu in flavor big, 8 more needed, insufficient unused quota for nvidia.com/gpu in flavor small, 8 more needed; couldn''t assign
      flavors to pod set worker: insufficient quota for nvidia.com/gpu in flavor big, previously considered podsets requests (8) + current podset
      request (16) > maximum capacity (16), insufficient quota for nvidia.com/gpu in flavor small, previously considered podsets requests (0)
      + current podset request (16) > maximum capacity (8)', lastTransitionTime: '2026-09-01T11:00:00Z', observedGeneration: 1}
