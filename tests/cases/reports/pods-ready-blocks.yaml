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
data: {controller_manager_config.yaml: "apiVersion: config.kueue.x-k8s.io/v1beta2\nkind: Configuration\nwaitForPodsReady:\n  blockAdmission: true\n\
    \  timeout: 2h\n"}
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
  name: job-badimage-0a1b2
  namespace: lab
  uid: 8e1a3df7-f9ca-5e18-9ddb-26ac4ac011a0
  generation: 1
  creationTimestamp: '2026-09-01T10:50:00Z'
  labels: {kueue.x-k8s.io/job-uid: 583d824c-a14f-55a5-a17f-2615ae936be8}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: badimage, uid: 583d824c-a14f-55a5-a17f-2615ae936be8, controller: true}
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
  - {type: QuotaReserved, status: 'True', reason: QuotaReserved, message: Quota reserved in ClusterQueue team, lastTransitionTime: '2026-09-01T10:50:00Z',
    observedGeneration: 1}
  - {type: Admitted, status: 'True', reason: Admitted, message: The workload is admitted, lastTransitionTime: '2026-09-01T10:50:00Z', observedGeneration: 1}
  - {type: PodsReady, status: 'False', reason: WaitForStart, message: Not all pods are ready or succeeded, lastTransitionTime: '2026-09-01T10:50:00Z',
    observedGeneration: 1}
  admission:
    clusterQueue: team
    podSetAssignments:
    - name: main
      count: 1
      flavors: {cpu: std}
      resourceUsage: {cpu: '1'}
---
apiVersion: v1
kind: Pod
metadata:
  name: badimage-0
  namespace: lab
  uid: 92a01391-7403-55a2-a236-c90366fd922b
  creationTimestamp: '2026-09-01T11:00:00Z'
  labels: {}
  annotations: {}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: badimage, uid: 583d824c-a14f-55a5-a17f-2615ae936be8, controller: true}
spec:
  restartPolicy: Never
  containers:
  - name: c
    image: example.com/app
    resources:
      requests: {cpu: '1'}
      limits: {cpu: '1'}
  nodeName: n1
status:
  phase: Pending
  containerStatuses:
  - name: c
    ready: false
    state:
      waiting: {reason: ImagePullBackOff}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata:
  name: job-first-0a1b2
  namespace: lab
  uid: 73c855f1-b888-5588-adef-f3bb0a4428f7
  generation: 1
  creationTimestamp: '2026-09-01T11:00:00Z'
  labels: {kueue.x-k8s.io/job-uid: 6530cd69-f3ec-58ea-b461-83968110aba2}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: first, uid: 6530cd69-f3ec-58ea-b461-83968110aba2, controller: true}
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
  - {type: QuotaReserved, status: 'False', reason: Waiting, message: waiting for all admitted workloads to be in PodsReady condition, lastTransitionTime: '2026-09-01T11:00:00Z',
    observedGeneration: 1}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata:
  name: job-second-0a1b2
  namespace: lab
  uid: d921752b-ac6b-56f7-b41e-12a2879063fc
  generation: 1
  creationTimestamp: '2026-09-01T11:10:00Z'
  labels: {kueue.x-k8s.io/job-uid: f2f40bf8-c956-5404-894b-d6dd269fcb04}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: second, uid: f2f40bf8-c956-5404-894b-d6dd269fcb04, controller: true}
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
  conditions: []
