apiVersion: v1
kind: Namespace
metadata: {name: lab, labels: {kubernetes.io/metadata.name: lab}, creationTimestamp: '2026-08-26T06:00:00Z'}
---
apiVersion: v1
kind: Namespace
metadata: {name: just-created, creationTimestamp: '2026-09-01T12:00:00Z'}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: kueue-manager-config, namespace: kueue-system}
data:
  controller_manager_config.yaml: |
    apiVersion: config.kueue.x-k8s.io/v1beta2
    kind: Configuration
    featureGates:
      SparkApplicationIntegration: true
    integrations:
      frameworks:
      - batch/job
      - ray.io/rayjob
      - jobset.x-k8s.io/jobset
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: std}
spec: {}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: etl}
spec:
  namespaceSelector: {}
  queueingStrategy: BestEffortFIFO
  stopPolicy: None
  flavorFungibility: {whenCanBorrow: MayStopSearch, whenCanPreempt: TryNextFlavor}
  preemption: {borrowWithinCohort: {policy: Never}, reclaimWithinCohort: Never, withinClusterQueue: Never}
  resourceGroups:
  - coveredResources: [cpu, memory]
    flavors:
    - {name: std, resources: [{name: cpu, nominalQuota: '64'}, {name: memory, nominalQuota: 256Gi}]}
status:
  conditions:
  - {type: Active, status: 'True', reason: Ready, message: Can admit new workloads, lastTransitionTime: '2026-08-26T06:00:00Z', observedGeneration: 1}
  pendingWorkloads: 0
  reservingWorkloads: 0
  admittedWorkloads: 0
  flavorsReservation:
  - name: std
    resources:
    - {name: cpu, total: '0', borrowed: '0'}
    - {name: memory, total: '0', borrowed: '0'}
  flavorsUsage:
  - name: std
    resources:
    - {name: cpu, total: '0', borrowed: '0'}
    - {name: memory, total: '0', borrowed: '0'}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: etl, namespace: lab}
spec: {clusterQueue: etl, stopPolicy: None}
---
apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata:
  name: rollup
  namespace: lab
  uid: f9b75ba5-b3e8-50f8-a589-e9d1a9ddd391
  creationTimestamp: '2026-09-01T10:20:00Z'
  labels: {kueue.x-k8s.io/queue-name: etl}
spec:
  suspend: true
  type: Python
  mode: cluster
  sparkVersion: 4.0.0
  image: example.org/spark
  mainApplicationFile: local:///app/rollup.py
  driver: {cores: 1, coreRequest: '1', memory: 2g}
  executor: {instances: 3, cores: 2, coreRequest: '2', memory: 4g}
status: {applicationState: {state: SUSPENDED}}
