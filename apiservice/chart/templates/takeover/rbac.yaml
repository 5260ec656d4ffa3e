{{- if and .Values.takeover.enabled (not .Values.certManager.enabled) }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: queuelens-takeover
  labels:
    app.kubernetes.io/name: queuelens
rules:
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames:
      - v1beta2.visibility.kueue.x-k8s.io
      - v1beta1.visibility.kueue.x-k8s.io
      - v1alpha1.visibility.kueue.x-k8s.io
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: queuelens-takeover
  labels:
    app.kubernetes.io/name: queuelens
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: queuelens-takeover
subjects:
  - kind: ServiceAccount
    name: queuelens
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
