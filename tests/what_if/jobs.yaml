# A job of each kind. `pod-sets` is what Kueue v0.19.2 makes of it: NAME=COUNT×CPU for each pod set.
# The defaults of the CRDs are spelt out, since the test beside Kueue uses CRDs without a schema.
apiVersion: v1
kind: List
templates:
  - &queue {kueue.x-k8s.io/queue-name: main}
  - &small
    spec:
      restartPolicy: Never
      containers: [{name: main, image: train, resources: {requests: {cpu: "1", memory: 1Gi}}}]
  - &large
    metadata:
      labels: {app: train}
      annotations: {kueue.x-k8s.io/podset-preferred-topology: example.com/rack}
    spec:
      restartPolicy: Never
      priorityClassName: of-pods
      nodeSelector: {example.com/accelerator: h100}
      tolerations: [{key: nvidia.com/gpu, operator: Exists}]
      initContainers: [{name: fetch, image: fetch, resources: {requests: {memory: 32Gi}}}]
      containers: [{name: main, image: train, resources: {limits: {cpu: "4", nvidia.com/gpu: "2"}}}]
  - &one {replicas: 1, template: *small}
  - &three {replicas: 3, template: *large}
  - &ray
    headGroupSpec: {template: *small}
    workerGroupSpecs: [{groupName: GPUs, replicas: 2, numOfHosts: 2, template: *large}]
  - &member
    kueue.x-k8s.io/queue-name: main
    kueue.x-k8s.io/pod-group-name: group
items:
  - apiVersion: batch/v1
    kind: Job
    metadata:
      name: partial
      labels:
        kueue.x-k8s.io/queue-name: main
        kueue.x-k8s.io/priority-class: high
        kueue.x-k8s.io/max-exec-time-seconds: "600"
      annotations: {pod-sets: main=4×4, kueue.x-k8s.io/job-min-parallelism: "2"}
    spec: {parallelism: 6, completions: 4, template: *large}
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: plain, labels: *queue, annotations: {pod-sets: main=1×1}}
    spec: {template: *small}
  - apiVersion: jobset.x-k8s.io/v1alpha2
    kind: JobSet
    metadata: {name: set, labels: *queue, annotations: {pod-sets: driver=1×1 workers=6×4}}
    spec:
      replicatedJobs:
        - {name: driver, replicas: 1, template: {spec: {template: *small}}}
        - {name: workers, replicas: 2, template: {spec: {parallelism: 4, completions: 3, template: *large}}}
  - apiVersion: kubeflow.org/v1
    kind: PyTorchJob
    metadata: {name: torch, labels: *queue, annotations: {pod-sets: master=1×1 worker=3×4}}
    spec: {pytorchReplicaSpecs: {Worker: *three, Master: {template: *small}}}
  - apiVersion: kubeflow.org/v1
    kind: TFJob
    metadata: {name: tf, labels: *queue, annotations: {pod-sets: chief=1×1 ps=1×1 worker=3×4 evaluator=1×1}}
    spec:
      runPolicy: {schedulingPolicy: {priorityClass: of-policy}}
      tfReplicaSpecs: {Evaluator: *one, Worker: *three, PS: *one, Chief: *one}
  - apiVersion: kubeflow.org/v1
    kind: XGBoostJob
    metadata: {name: xgboost, labels: *queue, annotations: {pod-sets: master=1×1 worker=3×4}}
    spec: {xgbReplicaSpecs: {Master: *one, Worker: *three}}
  - apiVersion: kubeflow.org/v1
    kind: PaddleJob
    metadata: {name: paddle, labels: *queue, annotations: {pod-sets: worker=3×4}}
    spec: {paddleReplicaSpecs: {Worker: *three}}
  - apiVersion: kubeflow.org/v1
    kind: JAXJob
    metadata: {name: jax, labels: *queue, annotations: {pod-sets: worker=3×4}}
    spec: {jaxReplicaSpecs: {Worker: *three}}
  - apiVersion: kubeflow.org/v2beta1
    kind: MPIJob
    metadata: {name: mpi, labels: *queue, annotations: {pod-sets: launcher=1×1 worker=3×4}}
    spec: {mpiReplicaSpecs: {Launcher: *one, Worker: *three}}
  - apiVersion: ray.io/v1
    kind: RayJob
    metadata: {name: submitted, labels: *queue, annotations: {pod-sets: head=1×1 gpus=4×4 submitter=1×500m}}
    spec: {submissionMode: K8sJobMode, shutdownAfterJobFinishes: true, rayClusterSpec: *ray}
  - apiVersion: ray.io/v1
    kind: RayJob
    metadata: {name: sidecar, labels: *queue, annotations: {pod-sets: head=1×1500m gpus=4×4}}
    spec: {submissionMode: SidecarMode, shutdownAfterJobFinishes: true, rayClusterSpec: *ray}
  - apiVersion: ray.io/v1
    kind: RayCluster
    metadata: {name: scaling, labels: *queue, annotations: {pod-sets: head=1×700m idle=0×1, ray.io/ft-enabled: "True"}}
    spec:
      enableInTreeAutoscaling: true
      headGroupSpec:
        template: {spec: {containers: [{name: ray, image: ray, resources: {requests: {cpu: 100m, memory: 1Gi}}}]}}
      workerGroupSpecs: [{groupName: idle, replicas: 0, template: *small}]
  - apiVersion: ray.io/v1
    kind: RayService
    metadata: {name: serve, labels: *queue, annotations: {pod-sets: head=1×1 gpus=4×4}}
    spec: {rayClusterConfig: *ray}
  - apiVersion: sparkoperator.k8s.io/v1beta2
    kind: SparkApplication
    metadata: {name: spark, labels: *queue, annotations: {pod-sets: driver=1×1 executor=2×3}}
    spec:
      driver: {coreRequest: "1", memory: 512m}
      executor:
        instances: 2
        coreLimit: "2"
        memory: 4gb
        gpu: {name: nvidia.com/gpu, quantity: 1}
        nodeSelector: {example.com/accelerator: l4}
        sidecars: [{name: logs, image: logs, resources: {requests: {cpu: "1"}}}]
  - apiVersion: leaderworkerset.x-k8s.io/v1
    kind: LeaderWorkerSet
    metadata: {name: led, labels: *queue, annotations: {pod-sets: leader=1×1 worker=3×4}}
    spec:
      replicas: 2
      leaderWorkerTemplate: {size: 4, leaderTemplate: *small, workerTemplate: *large}
  - apiVersion: leaderworkerset.x-k8s.io/v1
    kind: LeaderWorkerSet
    metadata: {name: equals, labels: *queue, annotations: {pod-sets: main=3×1}}
    spec:
      replicas: 1
      leaderWorkerTemplate: {size: 3, workerTemplate: *small}
  - apiVersion: workload.codeflare.dev/v1beta2
    kind: AppWrapper
    metadata: {name: wrap, labels: *queue, annotations: {pod-sets: wrap-0=2×1 wrap-1=5×4}}
    spec:
      components:
        - template: {apiVersion: v1, kind: Service, metadata: {name: front}}
        - template: {apiVersion: batch/v1, kind: Job, metadata: {name: inner}, spec: {parallelism: 2, template: *small}}
        - podSets: [{replicas: 5, path: "template.spec.tasks[0].pod"}]
          template: {apiVersion: example.com/v1, kind: Flow, metadata: {name: flow}, spec: {tasks: [{pod: *large}]}}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: stateful, labels: *queue, annotations: {pod-sets: main=3×2}}
    spec:
      replicas: 3
      selector: {matchLabels: {app: db}}
      template:
        metadata: {labels: {app: db}}
        spec: {containers: [{name: db, image: db, resources: {requests: {cpu: "2"}}}]}
  - apiVersion: v1
    kind: Pod
    metadata: {name: alone, labels: *queue, annotations: {pod-sets: main=1×1}}
    <<: *small
  - apiVersion: v1
    kind: Pod
    metadata:
      name: first
      labels: *member
      annotations: {pod-sets: first=2×1 second=1×3, kueue.x-k8s.io/pod-group-total-count: "3"}
    <<: *small
  - apiVersion: v1
    kind: Pod
    metadata: {name: second, labels: *member, annotations: {kueue.x-k8s.io/pod-group-total-count: "3"}}
    spec: {containers: [{name: main, image: train, resources: {limits: {cpu: "3"}}}]}
  - apiVersion: v1
    kind: Pod
    metadata: {name: third, labels: *member, annotations: {kueue.x-k8s.io/pod-group-total-count: "3"}}
    <<: *small
