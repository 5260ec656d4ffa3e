apiVersion: apps/v1
kind: Deployment
metadata:
  name: queuelens
  namespace: queuelens-system
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: queuelens
      app.kubernetes.io/component: server
  template:
    metadata:
      labels:
        app.kubernetes.io/name: queuelens
        app.kubernetes.io/component: server
    spec:
      serviceAccountName: queuelens
      priorityClassName: queuelens
      # The shutdown delay, plus the longest request.
      terminationGracePeriodSeconds: 70
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: queuelens
              app.kubernetes.io/component: server
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: queuelens
          image: queuelens
          args:
            - serve
            - --tls-secret=queuelens-tls
            - --tls-api-services=v1alpha1.queuelens.dev,v1beta2.visibility.kueue.x-k8s.io,v1beta1.visibility.kueue.x-k8s.io,v1alpha1.visibility.kueue.x-k8s.io
            # Set before that webhook exists, so that applying the base again cannot strand it.
            - --tls-webhook-configurations=defaulter.queuelens.dev
            # Time for the Service to stop sending connections here.
            - --shutdown-delay-duration=5s
            - --log-format=json
            # Anyone who can reach the port can post to the TrainJob webhooks.
          env:
            # Otherwise one for each of the node's cores.
            - name: TOKIO_WORKER_THREADS
              value: "4"
          ports:
            - name: https
              containerPort: 8082
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 5
          livenessProbe:
            httpGet: {path: /livez, port: https, scheme: HTTPS}
            periodSeconds: 20
            timeoutSeconds: 5
            failureThreshold: 6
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
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: queuelens
  namespace: queuelens-system
spec:
  maxUnavailable: 1
  # A replica that is not serving must not block a node drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: queuelens
      app.kubernetes.io/component: server
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: queuelens
description: Jobs cannot evict the server behind an APIService, and it evicts none of them.
value: 1000000000
preemptionPolicy: Never
