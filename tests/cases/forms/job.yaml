apiVersion: batch/v1
kind: Job
metadata:
  labels:
    kueue.x-k8s.io/queue-name: team
  name: report
  namespace: lab
spec:
  parallelism: 4
  suspend: true
  template:
    spec:
      containers:
      - image: example.com/app
        name: c
        resources:
          limits:
            nvidia.com/gpu: 4
      restartPolicy: Never
