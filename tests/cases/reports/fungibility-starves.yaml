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
spec:
  resourceGroups:
  - coveredResources: [cpu]
    flavors:
    - name: one
      resources:
      - {name: cpu, nominalQuota: '0'}
    - name: two
      resources:
      - {name: cpu, nominalQuota: '100'}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Cohort
metadata: {name: mid}
spec: {parentName: top}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: team}
spec:
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [cpu]
    flavors:
    - name: one
      resources:
      - {name: cpu, nominalQuota: 10, borrowingLimit: 0}
    - name: two
      resources:
      - {name: cpu, nominalQuota: '0'}
  cohortName: mid
  preemption: {reclaimWithinCohort: LowerPriority}
  flavorFungibility: {whenCanBorrow: TryNextFlavor, whenCanPreempt: TryNextFlavor, preference: PreemptionOverBorrowing}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: team, namespace: lab}
spec: {clusterQueue: team}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: other}
spec:
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [cpu]
    flavors:
    - name: one
      resources:
      - {name: cpu, nominalQuota: '0'}
  cohortName: mid
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: other, namespace: lab}
spec: {clusterQueue: other}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata:
  name: job-squatter-0a1b2
  namespace: lab
  uid: ccb941fc-bea0-5bfa-b916-4017c08194f9
  generation: 1
  creationTimestamp: '2026-09-01T10:00:00Z'
  labels: {kueue.x-k8s.io/job-uid: c1031b62-398a-529e-97ad-91ebfa862657}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: squatter, uid: c1031b62-398a-529e-97ad-91ebfa862657, controller: true}
spec:
  active: true
  queueName: other
  priority: 100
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
            requests: {cpu: '10'}
            limits: {cpu: '10'}
status:
  conditions:
  - {type: QuotaReserved, status: 'True', reason: QuotaReserved, message: Quota reserved in ClusterQueue other, lastTransitionTime: '2026-09-01T10:00:00Z',
    observedGeneration: 1}
  - {type: Admitted, status: 'True', reason: Admitted, message: The workload is admitted, lastTransitionTime: '2026-09-01T10:00:00Z', observedGeneration: 1}
  admission:
    clusterQueue: other
    podSetAssignments:
    - name: main
      count: 1
      flavors: {cpu: one}
      resourceUsage: {cpu: '10'}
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
            requests: {cpu: '5'}
            limits: {cpu: '5'}
status:
  conditions:
  - {type: QuotaReserved, status: 'False', reason: Pending, message: 'couldn''t assign flavors to pod set main: insufficient unused quota for
      cpu in flavor one, 5 more needed', lastTransitionTime: '2026-09-01T11:00:00Z', observedGeneration: 1}
