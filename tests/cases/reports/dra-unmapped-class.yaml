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
  name: job-train-0a1b2
  namespace: lab
  uid: 9c961075-9792-5cf5-98d9-c44dd39fc998
  generation: 1
  creationTimestamp: '2026-09-01T11:00:00Z'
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
            requests: {cpu: '1'}
            limits: {cpu: '1'}
        resourceClaims:
        - {name: link, resourceClaimTemplateName: link}
status:
  conditions:
  - {type: QuotaReserved, status: 'False', reason: Inadmissible, message: 'spec.podSets[0].template.spec.resourceClaims[0].resourceClaimTemplateName:
      Not found: "DeviceClass link.example.org is not mapped in DRA configuration for podset main"', lastTransitionTime: '2026-09-01T11:00:00Z',
    observedGeneration: 1}
  - {type: Requeued, status: 'False', reason: Inadmissible, message: 'spec.podSets[0].template.spec.resourceClaims[0].resourceClaimTemplateName:
      Not found: "DeviceClass link.example.org is not mapped in DRA configuration for podset main"', lastTransitionTime: '2026-09-01T11:00:00Z',
    observedGeneration: 1}
