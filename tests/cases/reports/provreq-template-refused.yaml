apiVersion: v1
kind: Namespace
metadata: {name: lab, labels: {kubernetes.io/metadata.name: lab}, creationTimestamp: '2026-08-26T06:00:00Z'}
---
apiVersion: v1
kind: Namespace
metadata: {name: just-created, creationTimestamp: '2026-09-01T12:00:00Z'}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: flex}
spec: {nodeLabels: {pool: flex}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ProvisioningRequestConfig
metadata: {name: scale-up}
spec:
  provisioningClassName: best-effort-atomic-scale-up.autoscaling.x-k8s.io
  managedResources: [nvidia.com/gpu]
  retryStrategy: {backoffLimitCount: 3, backoffBaseSeconds: 60, backoffMaxSeconds: 1800}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: AdmissionCheck
metadata: {name: capacity}
spec:
  controllerName: kueue.x-k8s.io/provisioning-request
  parameters: {apiGroup: kueue.x-k8s.io, kind: ProvisioningRequestConfig, name: scale-up}
status:
  conditions:
  - {type: Active, status: 'True', reason: Active, message: The admission check is active, lastTransitionTime: '2026-08-26T06:00:00Z', observedGeneration: 1}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: flex}
spec:
  namespaceSelector: {}
  queueingStrategy: BestEffortFIFO
  stopPolicy: None
  flavorFungibility: {whenCanBorrow: MayStopSearch, whenCanPreempt: TryNextFlavor}
  preemption: {borrowWithinCohort: {policy: Never}, reclaimWithinCohort: Never, withinClusterQueue: Never}
  resourceGroups:
  - coveredResources: [nvidia.com/gpu]
    flavors:
    - {name: flex, resources: [{name: nvidia.com/gpu, nominalQuota: '64'}]}
  admissionChecksStrategy: {admissionChecks: [{name: capacity}]}
status:
  conditions:
  - {type: Active, status: 'True', reason: Ready, message: Can admit new workloads, lastTransitionTime: '2026-08-26T06:00:00Z', observedGeneration: 1}
  pendingWorkloads: 0
  reservingWorkloads: 1
  admittedWorkloads: 0
  flavorsReservation:
  - {name: flex, resources: [{name: nvidia.com/gpu, total: '16', borrowed: '0'}]}
  flavorsUsage:
  - {name: flex, resources: [{name: nvidia.com/gpu, total: '0', borrowed: '0'}]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: flex, namespace: lab}
spec: {clusterQueue: flex, stopPolicy: None}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: pretrain
  namespace: lab
  uid: a7661508-31da-5abb-a813-31bfba07e30c
  creationTimestamp: '2026-09-01T09:40:00Z'
  labels: {kueue.x-k8s.io/queue-name: flex}
spec:
  suspend: true
  parallelism: 2
  completions: 2
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: c
        image: example.org/app
        resources: {requests: {nvidia.com/gpu: '8'}, limits: {nvidia.com/gpu: '8'}}
status:
  ready: 0
  conditions:
  - {type: Suspended, status: 'True', reason: JobSuspended, message: Job suspended, lastTransitionTime: '2026-09-01T09:40:00Z'}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata:
  name: job-pretrain-60c22
  namespace: lab
  uid: a191a361-94bf-56fd-aa57-b603edec7093
  creationTimestamp: '2026-09-01T09:40:00Z'
  generation: 1
  finalizers: [kueue.x-k8s.io/resource-in-use]
  labels: {kueue.x-k8s.io/job-uid: a7661508-31da-5abb-a813-31bfba07e30c}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: pretrain, uid: a7661508-31da-5abb-a813-31bfba07e30c, controller: true, blockOwnerDeletion: true}
spec:
  active: true
  queueName: flex
  priority: 0
  podSets:
  - name: main
    count: 2
    template:
      spec:
        restartPolicy: Never
        containers:
        - name: c
          image: example.org/app
          resources: {requests: {nvidia.com/gpu: '8'}, limits: {nvidia.com/gpu: '8'}}
status:
  conditions:
  - {type: QuotaReserved, status: 'True', reason: QuotaReserved, message: Quota reserved in ClusterQueue flex, lastTransitionTime: '2026-09-01T09:40:00Z', observedGeneration: 1}
  - {type: PodsReady, status: 'False', reason: WaitForStart, message: Not all pods are ready or succeeded, lastTransitionTime: '2026-09-01T09:40:00Z', observedGeneration: 1}
  admission:
    clusterQueue: flex
    podSetAssignments:
    - {name: main, count: 2, flavors: {nvidia.com/gpu: flex}, resourceUsage: {nvidia.com/gpu: '16'}}
  admissionChecks:
  - {name: capacity, state: Pending, message: 'Error creating PodTemplate "ppt-job-pretrain-60c22-capacity-1-main": admission webhook "templates.policy.example.org" denied
      the request: container "c" must set a memory request', lastTransitionTime: '2026-09-01T11:52:00Z'}
---
apiVersion: v1
kind: Event
metadata: {name: job-pretrain-60c22.002536b19f2b7efd, namespace: lab, creationTimestamp: '2026-09-01T11:02:00Z'}
involvedObject: {apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload, name: job-pretrain-60c22, namespace: lab, uid: a191a361-94bf-56fd-aa57-b603edec7093}
type: Warning
reason: FailedCreate
message: 'Error creating PodTemplate "ppt-job-pretrain-60c22-capacity-1-main": admission webhook "templates.policy.example.org" denied the request: container "c" must set a
  memory request'
reportingComponent: kueue-provisioning-request-controller
firstTimestamp: '2026-09-01T11:02:00Z'
lastTimestamp: '2026-09-01T11:52:00Z'
count: 4
