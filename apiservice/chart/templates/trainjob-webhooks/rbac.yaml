{{- if .Values.trainJobWebhooks.enabled }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: queuelens-trainjob-webhooks
  labels:
    app.kubernetes.io/name: queuelens
rules:
  # get is for an object too new for the watch to have delivered.
  - apiGroups: [trainer.kubeflow.org]
    resources: [clustertrainingruntimes, trainingruntimes]
    verbs: [get, list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [get, list, watch]
  - apiGroups: [jobset.x-k8s.io]
    resources: [jobsets]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: queuelens-trainjob-webhooks
  labels:
    app.kubernetes.io/name: queuelens
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: queuelens-trainjob-webhooks
subjects:
  - kind: ServiceAccount
    name: queuelens
    namespace: {{ .Release.Namespace | quote }}
{{- if not .Values.certManager.enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: queuelens-certificate-trainjob
  labels:
    app.kubernetes.io/name: queuelens
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [defaulter.queuelens.dev]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: queuelens-certificate-trainjob
  labels:
    app.kubernetes.io/name: queuelens
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: queuelens-certificate-trainjob
subjects:
  - kind: ServiceAccount
    name: queuelens
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
{{- end }}
