# Try it: queuelens check --demo docs/examples/trainjob.yaml
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: vit-finetune
  namespace: vision
  labels:
    kueue.x-k8s.io/queue-name: training
spec:
  runtimeRef:
    name: torch-distributed
  trainer:
    command: [torchrun, finetune.py, --model=vit-large, --epochs=30]
    numNodes: 2
    resourcesPerNode:
      requests:
        cpu: 32
        memory: 256Gi
      limits:
        nvidia.com/gpu: 4
