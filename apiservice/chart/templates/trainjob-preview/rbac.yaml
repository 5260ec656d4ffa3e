{{- if and .Values.trainJobPreview.enabled (not .Values.trainJobWebhooks.enabled) }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: queuelens-trainjob-preview
  labels:
    app.kubernetes.io/name: queuelens
rules:
  - apiGroups: [trainer.kubeflow.org]
    resources: [clustertrainingruntimes, trainingruntimes]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: queuelens-trainjob-preview
  labels:
    app.kubernetes.io/name: queuelens
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: queuelens-trainjob-preview
subjects:
  - kind: ServiceAccount
    name: queuelens
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
