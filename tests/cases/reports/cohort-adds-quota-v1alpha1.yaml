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
metadata: {name: std}
spec: {}
---
apiVersion: kueue.x-k8s.io/v1alpha1
kind: Cohort
metadata: {name: org}
spec:
  resourceGroups:
  - coveredResources: [cpu]
    flavors:
    - name: std
      resources:
      - {name: cpu, nominalQuota: '4'}
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: ClusterQueue
metadata: {name: red}
spec:
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [cpu]
    flavors:
    - name: std
      resources:
      - {name: cpu, nominalQuota: '2'}
  cohort: org
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: LocalQueue
metadata: {name: red, namespace: lab}
spec: {clusterQueue: red}
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: ClusterQueue
metadata: {name: blue}
spec:
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [cpu]
    flavors:
    - name: std
      resources:
      - {name: cpu, nominalQuota: '2'}
  cohort: org
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: LocalQueue
metadata: {name: blue, namespace: lab}
spec: {clusterQueue: blue}
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: Workload
metadata:
  name: job-running-0a1b2
  namespace: lab
  uid: 4b962278-c10e-54d1-bbd5-16b17e49064b
  generation: 1
  creationTimestamp: '2026-09-01T11:00:00Z'
  labels: {kueue.x-k8s.io/job-uid: 8e0ef5a4-d48d-5cfc-bcca-0ca27d1e0841}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: running, uid: 8e0ef5a4-d48d-5cfc-bcca-0ca27d1e0841, controller: true}
spec:
  active: true
  queueName: red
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
            requests: {cpu: '4'}
            limits: {cpu: '4'}
status:
  conditions:
  - {type: QuotaReserved, status: 'True', reason: QuotaReserved, message: Quota reserved in ClusterQueue red, lastTransitionTime: '2026-09-01T11:00:00Z',
    observedGeneration: 1}
  - {type: Admitted, status: 'True', reason: Admitted, message: The workload is admitted, lastTransitionTime: '2026-09-01T11:00:00Z', observedGeneration: 1}
  admission:
    clusterQueue: red
    podSetAssignments:
    - name: main
      count: 1
      flavors: {cpu: std}
      resourceUsage: {cpu: '4'}
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: Workload
metadata:
  name: job-next-0a1b2
  namespace: lab
  uid: fe26847b-d0ef-52b5-bc54-58afc236d3f3
  generation: 1
  creationTimestamp: '2026-09-01T12:00:00Z'
  labels: {kueue.x-k8s.io/job-uid: f5cf5e1f-3c1b-5b49-80ea-7a21ef11c5d3}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: next, uid: f5cf5e1f-3c1b-5b49-80ea-7a21ef11c5d3, controller: true}
spec:
  active: true
  queueName: blue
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
            requests: {cpu: '4'}
            limits: {cpu: '4'}
status:
  conditions: []
