apiVersion: v1
items:
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: ClusterQueue
  metadata:
    annotations:
      kubectl.kubernetes.io/last-applied-configuration: '{"kind":"X"}

        '
    managedFields:
    - apiVersion: kueue.x-k8s.io/v1beta2
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:ownerReferences:
            .: {}
            k:{"uid":"1"}: {}
        f:status:
          f:conditions:
            k:{"type":"QuotaReserved"}:
              .: {}
              f:status: {}
      manager: kueue
      operation: Apply
      subresource: status
      time: '2026-09-01T11:00:00Z'
    name: team
    resourceVersion: '812'
  spec:
    namespaceSelector: {}
    resourceGroups:
    - coveredResources:
      - nvidia.com/gpu
      flavors:
      - name: std
        resources:
        - name: nvidia.com/gpu
          nominalQuota: '8'
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: LocalQueue
  metadata:
    annotations:
      kubectl.kubernetes.io/last-applied-configuration: '{"kind":"X"}

        '
    managedFields:
    - apiVersion: kueue.x-k8s.io/v1beta2
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:ownerReferences:
            .: {}
            k:{"uid":"1"}: {}
        f:status:
          f:conditions:
            k:{"type":"QuotaReserved"}:
              .: {}
              f:status: {}
      manager: kueue
      operation: Apply
      subresource: status
      time: '2026-09-01T11:00:00Z'
    name: team
    namespace: lab
    resourceVersion: '812'
  spec:
    clusterQueue: team
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: Workload
  metadata:
    annotations:
      kubectl.kubernetes.io/last-applied-configuration: '{"kind":"X"}

        '
    creationTimestamp: '2026-09-01T10:00:00Z'
    generation: 1
    labels:
      kueue.x-k8s.io/job-uid: ebddc5f7-aebe-527c-a145-a22afd1c8642
    managedFields:
    - apiVersion: kueue.x-k8s.io/v1beta2
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:ownerReferences:
            .: {}
            k:{"uid":"1"}: {}
        f:status:
          f:conditions:
            k:{"type":"QuotaReserved"}:
              .: {}
              f:status: {}
      manager: kueue
      operation: Apply
      subresource: status
      time: '2026-09-01T11:00:00Z'
    name: job-batch-0a1b2
    namespace: lab
    ownerReferences:
    - apiVersion: batch/v1
      controller: true
      kind: Job
      name: batch
      uid: ebddc5f7-aebe-527c-a145-a22afd1c8642
    resourceVersion: '812'
    uid: 1fbfd3f6-2492-5eab-ba7c-7b814c7f508a
  spec:
    active: true
    podSets:
    - count: 1
      name: main
      template:
        spec:
          containers:
          - image: example.com/app
            name: c
            resources:
              limits:
                nvidia.com/gpu: '8'
              requests:
                nvidia.com/gpu: '8'
          restartPolicy: Never
    priority: 10
    queueName: team
  status:
    admission:
      clusterQueue: team
      podSetAssignments:
      - count: 1
        flavors:
          nvidia.com/gpu: std
        name: main
        resourceUsage:
          nvidia.com/gpu: '8'
    conditions:
    - lastTransitionTime: '2026-09-01T10:00:00Z'
      message: Quota reserved in ClusterQueue team
      observedGeneration: 1
      reason: QuotaReserved
      status: 'True'
      type: QuotaReserved
    - lastTransitionTime: '2026-09-01T10:00:00Z'
      message: The workload is admitted
      observedGeneration: 1
      reason: Admitted
      status: 'True'
      type: Admitted
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: Workload
  metadata:
    annotations:
      kubectl.kubernetes.io/last-applied-configuration: '{"kind":"X"}

        '
    creationTimestamp: '2026-09-01T11:00:00Z'
    generation: 1
    labels:
      kueue.x-k8s.io/job-uid: c061522d-dc86-5b90-a32b-b4d341d793fa
    managedFields:
    - apiVersion: kueue.x-k8s.io/v1beta2
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:ownerReferences:
            .: {}
            k:{"uid":"1"}: {}
        f:status:
          f:conditions:
            k:{"type":"QuotaReserved"}:
              .: {}
              f:status: {}
      manager: kueue
      operation: Apply
      subresource: status
      time: '2026-09-01T11:00:00Z'
    name: job-urgent-0a1b2
    namespace: lab
    ownerReferences:
    - apiVersion: batch/v1
      controller: true
      kind: Job
      name: urgent
      uid: c061522d-dc86-5b90-a32b-b4d341d793fa
    resourceVersion: '812'
    uid: 53f20c26-3a76-5c0b-b63e-2f762dbecc50
  spec:
    active: true
    podSets:
    - count: 1
      name: main
      template:
        spec:
          containers:
          - image: example.com/app
            name: c
            resources:
              limits:
                nvidia.com/gpu: '8'
              requests:
                nvidia.com/gpu: '8'
          restartPolicy: Never
    priority: 1000
    queueName: team
  status:
    conditions:
    - lastTransitionTime: '2026-09-01T11:00:00Z'
      message: 'couldn''t assign flavors to pod set main: insufficient unused quota
        for nvidia.com/gpu in flavor std, 8 more needed'
      observedGeneration: 1
      reason: Pending
      status: 'False'
      type: QuotaReserved
kind: List
metadata:
  resourceVersion: ''
