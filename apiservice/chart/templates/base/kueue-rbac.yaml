# Kueue's Configuration and feature gates change the order of its queues.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: queuelens-kueue-settings
  namespace: {{ .Values.kueueNamespace | quote }}
  labels:
    app.kubernetes.io/name: queuelens
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: queuelens-kueue-settings
  namespace: {{ .Values.kueueNamespace | quote }}
  labels:
    app.kubernetes.io/name: queuelens
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: queuelens-kueue-settings
subjects:
  - kind: ServiceAccount
    name: queuelens
    namespace: {{ .Release.Namespace | quote }}
