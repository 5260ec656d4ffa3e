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
data: {controller_manager_config.yaml: 'apiVersion: config.kueue.x-k8s.io/v1beta2

    kind: Configuration

    manageJobsWithoutQueueName: true

    '}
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
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata:
  name: pod-shell-0a1b2
  namespace: lab
  uid: d5e5eed2-6d00-55cb-b157-ceca44bc8044
  generation: 1
  creationTimestamp: '2026-09-01T11:00:00Z'
  labels: {kueue.x-k8s.io/job-uid: 8f208660-def7-5ff6-aa13-0e368f942805}
  ownerReferences:
  - {apiVersion: v1, kind: Pod, name: shell, uid: 8f208660-def7-5ff6-aa13-0e368f942805, controller: true}
spec:
  active: true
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
  - {type: QuotaReserved, status: 'False', reason: Inadmissible, message: LocalQueue  doesn't exist, lastTransitionTime: '2026-09-01T11:00:00Z',
    observedGeneration: 1}
---
apiVersion: v1
kind: Pod
metadata:
  name: shell
  namespace: lab
  uid: 8f208660-def7-5ff6-aa13-0e368f942805
  creationTimestamp: '2026-09-01T11:00:00Z'
  labels: {}
  annotations: {}
spec:
  restartPolicy: Never
  containers:
  - name: c
    image: example.com/app
    resources:
      requests: {cpu: '1'}
      limits: {cpu: '1'}
  schedulingGates:
  - {name: kueue.x-k8s.io/admission}
status:
  phase: Pending
  conditions:
  - {type: PodScheduled, status: 'False', reason: SchedulingGated}
