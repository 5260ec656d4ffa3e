{{- if not .Values.certManager.enabled }}
# The server fills this Secret. It is made here because the right to create Secrets cannot be
# limited to one name.
apiVersion: v1
kind: Secret
metadata:
  name: queuelens-tls
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: queuelens
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: queuelens-certificate
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: queuelens
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [queuelens-tls]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: queuelens-certificate
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: queuelens
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: queuelens-certificate
subjects:
  - kind: ServiceAccount
    name: queuelens
    namespace: {{ .Release.Namespace | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: queuelens-certificate
  labels:
    app.kubernetes.io/name: queuelens
rules:
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames: [v1alpha1.queuelens.dev]
    verbs: [list, watch, patch]
  # Only to notice a takeover, which grants patch itself.
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames:
      - v1beta2.visibility.kueue.x-k8s.io
      - v1beta1.visibility.kueue.x-k8s.io
      - v1alpha1.visibility.kueue.x-k8s.io
    verbs: [list, watch]
  # Likewise for the TrainJob defaulter. The server looks for its name among both kinds.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [defaulter.queuelens.dev]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: queuelens-certificate
  labels:
    app.kubernetes.io/name: queuelens
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: queuelens-certificate
subjects:
  - kind: ServiceAccount
    name: queuelens
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
