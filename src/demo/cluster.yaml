# The demo's quota. Its teams, nodes and jobs are generated.
apiVersion: v1
kind: ConfigMap
metadata: {namespace: kueue-system, name: kueue-manager-config}
data:
  controller_manager_config.yaml: |
    apiVersion: config.kueue.x-k8s.io/v1beta2
    kind: Configuration
    integrations:
      frameworks:
        - batch/job
        - pod
        - deployment
        - statefulset
        - jobset.x-k8s.io/jobset
        - leaderworkerset.x-k8s.io/leaderworkerset
        - trainer.kubeflow.org/trainjob
        - kubeflow.org/jaxjob
        - kubeflow.org/mpijob
        - kubeflow.org/paddlejob
        - kubeflow.org/pytorchjob
        - kubeflow.org/tfjob
        - kubeflow.org/xgboostjob
        - ray.io/raycluster
        - ray.io/rayjob
        - ray.io/rayservice
        - sparkoperator.k8s.io/sparkapplication
        - workload.codeflare.dev/appwrapper
    fairSharing:
      preemptionStrategies: [LessThanOrEqualToFinalShare, LessThanInitialShare]
---
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: kueue-system, name: kueue-controller-manager}
spec:
  template:
    spec:
      containers: [{name: manager, image: "example.com/kueue:v0.19.2"}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: h100}
spec:
  nodeLabels: {example.com/accelerator: h100}
  tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: a100}
spec:
  nodeLabels: {example.com/accelerator: a100}
  tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: l4}
spec:
  nodeLabels: {example.com/accelerator: l4}
  tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Cohort
metadata: {name: lab}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: research}
spec:
  preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: Any}
  cohortName: lab
  namespaceSelector: {}
  resourceGroups:
    - coveredResources: [cpu, memory, nvidia.com/gpu]
      flavors:
        - name: h100
          resources:
            - {name: cpu, nominalQuota: 960}
            - {name: memory, nominalQuota: 10Ti}
            - {name: nvidia.com/gpu, nominalQuota: 64, borrowingLimit: 8}
        - name: a100
          resources:
            - {name: cpu, nominalQuota: 1280}
            - {name: memory, nominalQuota: 12Ti}
            - {name: nvidia.com/gpu, nominalQuota: 96, borrowingLimit: 24}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: pretraining}
spec:
  cohortName: lab
  queueingStrategy: StrictFIFO
  preemption: {reclaimWithinCohort: Any}
  namespaceSelector: {}
  resourceGroups:
    - coveredResources: [cpu, memory, nvidia.com/gpu]
      flavors:
        - name: h100
          resources:
            - {name: cpu, nominalQuota: 1920}
            - {name: memory, nominalQuota: 20Ti}
            - {name: nvidia.com/gpu, nominalQuota: 128, borrowingLimit: 0, lendingLimit: 8}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: production}
spec:
  preemption: {reclaimWithinCohort: Any}
  fairSharing: {weight: 2}
  cohortName: lab
  namespaceSelector: {}
  resourceGroups:
    - coveredResources: [cpu, memory, nvidia.com/gpu]
      flavors:
        - name: a100
          resources:
            - {name: cpu, nominalQuota: 640}
            - {name: memory, nominalQuota: 6Ti}
            - {name: nvidia.com/gpu, nominalQuota: 48, lendingLimit: 16}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: evaluation}
spec:
  namespaceSelector: {}
  resourceGroups:
    - coveredResources: [cpu, memory, nvidia.com/gpu]
      flavors:
        - name: l4
          resources:
            - {name: cpu, nominalQuota: 400}
            - {name: memory, nominalQuota: 3Ti}
            - {name: nvidia.com/gpu, nominalQuota: 40}
