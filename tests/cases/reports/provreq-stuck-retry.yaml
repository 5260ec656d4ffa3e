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
metadata: {name: flex}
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
    - name: flex
      resources:
      - {name: nvidia.com/gpu, nominalQuota: '64'}
  admissionChecks: [capacity]
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: LocalQueue
metadata: {name: team, namespace: lab}
spec: {clusterQueue: team}
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: Workload
metadata:
  name: job-train-0a1b2
  namespace: lab
  uid: 9c961075-9792-5cf5-98d9-c44dd39fc998
  generation: 1
  creationTimestamp: '2026-09-01T07:00:00Z'
  labels: {kueue.x-k8s.io/job-uid: e60e9d32-c5f3-5f96-a56a-565f46c79c4c}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: train, uid: e60e9d32-c5f3-5f96-a56a-565f46c79c4c, controller: true}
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
  - {type: QuotaReserved, status: 'False', reason: Pending, message: The workload has failed admission checks, lastTransitionTime: '2026-09-01T08:00:00Z',
    observedGeneration: 1}
  - {type: Evicted, status: 'True', reason: AdmissionCheck, message: At least one admission check is false, lastTransitionTime: '2026-09-01T08:00:00Z',
    observedGeneration: 1}
  - {type: Requeued, status: 'True', reason: BackoffFinished, message: The workload backoff was finished, lastTransitionTime: '2026-09-01T08:02:00Z',
    observedGeneration: 1}
  admissionChecks:
  - {name: capacity, state: Retry, message: 'Retrying after failure: the node pool is at its maximum size', lastTransitionTime: '2026-09-01T08:00:00Z'}
