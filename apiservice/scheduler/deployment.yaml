apiVersion: apps/v1
kind: Deployment
metadata:
  name: queuelens-scheduler
  namespace: queuelens-scheduler
spec:
  # One holds the Lease. The other reads nothing else until its turn comes.
  replicas: 2
  # Old pods stop first, since pods that disagree about where the Lease is would both bind.
  strategy:
    rollingUpdate:
      maxSurge: 0
      maxUnavailable: 100%
  selector:
    matchLabels:
      app.kubernetes.io/name: queuelens
      app.kubernetes.io/component: scheduler
  template:
    metadata:
      labels:
        app.kubernetes.io/name: queuelens
        app.kubernetes.io/component: scheduler
    spec:
      serviceAccountName: queuelens-scheduler
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: queuelens
              app.kubernetes.io/component: scheduler
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: scheduler
          image: queuelens
          args: [schedule, --lease-namespace=queuelens-scheduler]
          env:
            # Otherwise one for each of the node's cores.
            - name: TOKIO_WORKER_THREADS
              value: "2"
          resources:
            requests:
              cpu: 100m
              memory: 192Mi
            limits:
              memory: 1Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
