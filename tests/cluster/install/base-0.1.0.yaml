# `kubectl kustomize apiservice` of queuelens 0.1.0.
apiVersion: v1
kind: Namespace
metadata:
  labels:
    app.kubernetes.io/name: queuelens
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
  name: queuelens-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/name: queuelens
  name: queuelens
  namespace: queuelens-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/name: queuelens
  name: queuelens-kueue-settings
  namespace: kueue-system
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - list
  - watch
- apiGroups:
  - apps
  resources:
  - deployments
  verbs:
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/name: queuelens
  name: queuelens-certificate
  namespace: queuelens-system
rules:
- apiGroups:
  - ""
  resourceNames:
  - queuelens-tls
  resources:
  - secrets
  verbs:
  - get
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: queuelens
  name: queuelens-certificate
rules:
- apiGroups:
  - apiregistration.k8s.io
  resourceNames:
  - v1alpha1.queuelens.dev
  resources:
  - apiservices
  verbs:
  - list
  - watch
  - patch
- apiGroups:
  - apiregistration.k8s.io
  resourceNames:
  - v1beta2.visibility.kueue.x-k8s.io
  - v1beta1.visibility.kueue.x-k8s.io
  - v1alpha1.visibility.kueue.x-k8s.io
  resources:
  - apiservices
  verbs:
  - list
  - watch
- apiGroups:
  - admissionregistration.k8s.io
  resourceNames:
  - defaulter.queuelens.dev
  resources:
  - mutatingwebhookconfigurations
  - validatingwebhookconfigurations
  verbs:
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: queuelens
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.kueue.x-k8s.io/batch-admin: "true"
  name: queuelens-cluster-viewer
rules:
- apiGroups:
  - queuelens.dev
  resources:
  - clusterqueuesummaries
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: queuelens
  name: queuelens-server
rules:
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - workloads
  - localqueues
  - clusterqueues
  - cohorts
  - resourceflavors
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - namespaces
  - limitranges
  verbs:
  - list
  - watch
- apiGroups:
  - node.k8s.io
  resources:
  - runtimeclasses
  verbs:
  - list
  - watch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - workloadpriorityclasses
  verbs:
  - list
  - watch
- apiGroups:
  - scheduling.k8s.io
  resources:
  - priorityclasses
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - nodes
  - pods
  verbs:
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: queuelens
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.kueue.x-k8s.io/batch-user: "true"
  name: queuelens-viewer
rules:
- apiGroups:
  - queuelens.dev
  resources:
  - pendingworkloads
  - localqueuesummaries
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/name: queuelens
  name: queuelens-auth-reader
  namespace: kube-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: extension-apiserver-authentication-reader
subjects:
- kind: ServiceAccount
  name: queuelens
  namespace: queuelens-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/name: queuelens
  name: queuelens-kueue-settings
  namespace: kueue-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: queuelens-kueue-settings
subjects:
- kind: ServiceAccount
  name: queuelens
  namespace: queuelens-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/name: queuelens
  name: queuelens-certificate
  namespace: queuelens-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: queuelens-certificate
subjects:
- kind: ServiceAccount
  name: queuelens
  namespace: queuelens-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/name: queuelens
  name: queuelens-auth-delegator
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: system:auth-delegator
subjects:
- kind: ServiceAccount
  name: queuelens
  namespace: queuelens-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/name: queuelens
  name: queuelens-certificate
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: queuelens-certificate
subjects:
- kind: ServiceAccount
  name: queuelens
  namespace: queuelens-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/name: queuelens
  name: queuelens-server
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: queuelens-server
subjects:
- kind: ServiceAccount
  name: queuelens
  namespace: queuelens-system
---
apiVersion: v1
kind: Secret
metadata:
  labels:
    app.kubernetes.io/name: queuelens
  name: queuelens-tls
  namespace: queuelens-system
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/name: queuelens
  name: queuelens
  namespace: queuelens-system
spec:
  ports:
  - name: https
    port: 443
    targetPort: https
  selector:
    app.kubernetes.io/component: server
    app.kubernetes.io/name: queuelens
  sessionAffinity: ClientIP
---
apiVersion: scheduling.k8s.io/v1
description: Jobs cannot evict the server behind an APIService, and it evicts none
  of them.
kind: PriorityClass
metadata:
  labels:
    app.kubernetes.io/name: queuelens
  name: queuelens
preemptionPolicy: Never
value: 1000000000
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/name: queuelens
  name: queuelens
  namespace: queuelens-system
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/component: server
      app.kubernetes.io/name: queuelens
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/component: server
        app.kubernetes.io/name: queuelens
    spec:
      containers:
      - args:
        - serve
        - --tls-secret=queuelens-tls
        - --tls-api-services=v1alpha1.queuelens.dev,v1beta2.visibility.kueue.x-k8s.io,v1beta1.visibility.kueue.x-k8s.io,v1alpha1.visibility.kueue.x-k8s.io
        - --tls-webhook-configurations=defaulter.queuelens.dev
        - --shutdown-delay-duration=5s
        - --log-format=json
        - --private-verdicts
        env:
        - name: TOKIO_WORKER_THREADS
          value: "4"
        image: queuelens:0.1.0
        livenessProbe:
          failureThreshold: 6
          httpGet:
            path: /livez
            port: https
            scheme: HTTPS
          periodSeconds: 20
          timeoutSeconds: 5
        name: queuelens
        ports:
        - containerPort: 8082
          name: https
        readinessProbe:
          failureThreshold: 5
          httpGet:
            path: /readyz
            port: https
            scheme: HTTPS
          periodSeconds: 2
          timeoutSeconds: 2
        resources:
          limits:
            memory: 1Gi
          requests:
            cpu: 100m
            memory: 192Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
      priorityClassName: queuelens
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: queuelens
      terminationGracePeriodSeconds: 70
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            app.kubernetes.io/component: server
            app.kubernetes.io/name: queuelens
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    app.kubernetes.io/name: queuelens
  name: queuelens
  namespace: queuelens-system
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: server
      app.kubernetes.io/name: queuelens
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  labels:
    app.kubernetes.io/name: queuelens
    queuelens.dev/registration: "true"
  name: v1alpha1.queuelens.dev
spec:
  group: queuelens.dev
  groupPriorityMinimum: 100
  service:
    name: queuelens
    namespace: queuelens-system
    port: 443
  version: v1alpha1
  versionPriority: 100
