apiVersion: v1
kind: ServiceAccount
metadata:
  name: queuelens
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: queuelens
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: queuelens-server
  labels:
    app.kubernetes.io/name: queuelens
rules:
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads, localqueues, clusterqueues, cohorts, resourceflavors, topologies]
    verbs: [list, watch]
  # Namespace selectors, and the defaults and overhead that Kueue adds to requests.
  - apiGroups: [""]
    resources: [namespaces, limitranges]
    verbs: [list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list, watch]
  # Which extended resources come through DRA.
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses]
    verbs: [list, watch]
  # The priority that a job would get, for previews and advice.
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloadpriorityclasses]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  # Node fit. Drop this rule if you pass --no-nodes.
  - apiGroups: [""]
    resources: [nodes, pods]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: queuelens-server
  labels:
    app.kubernetes.io/name: queuelens
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: queuelens-server
subjects:
  - kind: ServiceAccount
    name: queuelens
    namespace: {{ .Release.Namespace | quote }}
---
# To ask kube-apiserver who a caller is and what they may do.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: queuelens-auth-delegator
  labels:
    app.kubernetes.io/name: queuelens
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: system:auth-delegator
subjects:
  - kind: ServiceAccount
    name: queuelens
    namespace: {{ .Release.Namespace | quote }}
{{- if .Values.kubeSystemRoleBinding }}
---
# To read the CAs of kube-apiserver's proxy and of users' certificates.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: queuelens-auth-reader
  namespace: kube-system
  labels:
    app.kubernetes.io/name: queuelens
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: extension-apiserver-authentication-reader
subjects:
  - kind: ServiceAccount
    name: queuelens
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
