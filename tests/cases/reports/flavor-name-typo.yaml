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
metadata: {name: std-flavor}
spec: {}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: team}
spec:
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [cpu]
    flavors:
    - name: std
      resources:
      - {name: cpu, nominalQuota: '8'}
status:
  conditions:
  - {type: Active, status: 'False', reason: FlavorNotFound, message: 'Can''t admit new workloads: references missing ResourceFlavor(s): std.',
    lastTransitionTime: '2026-09-01T10:30:00Z', observedGeneration: 1}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: team, namespace: lab}
spec: {clusterQueue: team}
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
  - {type: QuotaReserved, status: 'False', reason: Inadmissible, message: ClusterQueue team is inactive, lastTransitionTime: '2026-09-01T11:00:00Z',
    observedGeneration: 1}
