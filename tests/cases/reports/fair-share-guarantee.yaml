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
apiVersion: v1
kind: ConfigMap
metadata: {name: kueue-manager-config, namespace: kueue-system}
data: {controller_manager_config.yaml: "apiVersion: config.kueue.x-k8s.io/v1beta2\nfairSharing:\n  preemptionStrategies:\n  - LessThanOrEqualToFinalShare\n\
    \  - LessThanInitialShare\nkind: Configuration\n"}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: one}
spec: {}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: two}
spec: {}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Cohort
metadata: {name: top}
spec: {}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Cohort
metadata: {name: east}
spec: {parentName: top}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Cohort
metadata: {name: west}
spec: {parentName: top}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: east-a}
spec:
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [nvidia.com/gpu]
    flavors:
    - name: one
      resources:
      - {name: nvidia.com/gpu, nominalQuota: '8'}
    - name: two
      resources:
      - {name: nvidia.com/gpu, nominalQuota: '10'}
  cohortName: east
  preemption: {reclaimWithinCohort: Any, withinClusterQueue: LowerPriority}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: east-a, namespace: lab}
spec: {clusterQueue: east-a}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: west-pool}
spec:
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [nvidia.com/gpu]
    flavors:
    - name: one
      resources:
      - {name: nvidia.com/gpu, nominalQuota: '2'}
    - name: two
      resources:
      - {name: nvidia.com/gpu, nominalQuota: '0'}
  cohortName: west
  preemption: {reclaimWithinCohort: Any, withinClusterQueue: LowerPriority}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: west-pool, namespace: lab}
spec: {clusterQueue: west-pool}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: west-a}
spec:
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [nvidia.com/gpu]
    flavors:
    - name: one
      resources:
      - {name: nvidia.com/gpu, nominalQuota: '0'}
    - name: two
      resources:
      - {name: nvidia.com/gpu, nominalQuota: 0, borrowingLimit: 0}
  cohortName: west
  preemption: {reclaimWithinCohort: Any, withinClusterQueue: LowerPriority}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: west-a, namespace: lab}
spec: {clusterQueue: west-a}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata:
  name: job-e1-0a1b2
  namespace: lab
  uid: 448d8aab-5165-55cf-97c1-375f3d537637
  generation: 1
  creationTimestamp: '2026-09-01T10:00:00Z'
  labels: {kueue.x-k8s.io/job-uid: 95d1b790-ea17-5739-af6f-34330e75c7c7}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: e1, uid: 95d1b790-ea17-5739-af6f-34330e75c7c7, controller: true}
spec:
  active: true
  queueName: east-a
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
            requests: {nvidia.com/gpu: '10'}
            limits: {nvidia.com/gpu: '10'}
status:
  conditions:
  - {type: QuotaReserved, status: 'True', reason: QuotaReserved, message: Quota reserved in ClusterQueue east-a, lastTransitionTime: '2026-09-01T10:00:00Z',
    observedGeneration: 1}
  - {type: Admitted, status: 'True', reason: Admitted, message: The workload is admitted, lastTransitionTime: '2026-09-01T10:00:00Z', observedGeneration: 1}
  admission:
    clusterQueue: east-a
    podSetAssignments:
    - name: main
      count: 1
      flavors: {nvidia.com/gpu: one}
      resourceUsage: {nvidia.com/gpu: '10'}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata:
  name: job-e2-0a1b2
  namespace: lab
  uid: 08030a32-e53a-5fa4-b824-fd6862dbae26
  generation: 1
  creationTimestamp: '2026-09-01T10:00:00Z'
  labels: {kueue.x-k8s.io/job-uid: 344889a5-b52f-5b6b-82ff-292da2ec4fd7}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: e2, uid: 344889a5-b52f-5b6b-82ff-292da2ec4fd7, controller: true}
spec:
  active: true
  queueName: east-a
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
  - {type: QuotaReserved, status: 'True', reason: QuotaReserved, message: Quota reserved in ClusterQueue east-a, lastTransitionTime: '2026-09-01T10:00:00Z',
    observedGeneration: 1}
  - {type: Admitted, status: 'True', reason: Admitted, message: The workload is admitted, lastTransitionTime: '2026-09-01T10:00:00Z', observedGeneration: 1}
  admission:
    clusterQueue: east-a
    podSetAssignments:
    - name: main
      count: 1
      flavors: {nvidia.com/gpu: two}
      resourceUsage: {nvidia.com/gpu: '8'}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata:
  name: job-starved-0a1b2
  namespace: lab
  uid: 6b7af08a-3111-5af0-9453-78938b296e84
  generation: 1
  creationTimestamp: '2026-09-01T11:00:00Z'
  labels: {kueue.x-k8s.io/job-uid: 1f429990-21fe-5c48-812e-58db0d64b8f8}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: starved, uid: 1f429990-21fe-5c48-812e-58db0d64b8f8, controller: true}
spec:
  active: true
  queueName: west-a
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
status:
  conditions:
  - {type: QuotaReserved, status: 'False', reason: Pending, message: 'couldn''t assign flavors to pod set main: insufficient unused quota for
      nvidia.com/gpu in flavor one, 1 more needed', lastTransitionTime: '2026-09-01T11:00:00Z', observedGeneration: 1}
