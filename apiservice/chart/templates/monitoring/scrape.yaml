{{- if .Values.monitoring.enabled }}
# Prometheus scrapes as this account, so that its own token is sent nowhere and need not be known.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: queuelens-metrics-reader
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: queuelens
---
apiVersion: v1
kind: Secret
metadata:
  name: queuelens-metrics-reader
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: queuelens
  annotations:
    kubernetes.io/service-account.name: queuelens-metrics-reader
    # Kubernetes deletes a token whose ServiceAccount does not exist yet.
    argocd.argoproj.io/sync-wave: "1"
type: kubernetes.io/service-account-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: queuelens-metrics-reader
  labels:
    app.kubernetes.io/name: queuelens
rules:
  - nonResourceURLs: [/metrics]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: queuelens-metrics-reader
  labels:
    app.kubernetes.io/name: queuelens
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: queuelens-metrics-reader
subjects:
  - kind: ServiceAccount
    name: queuelens-metrics-reader
    namespace: {{ .Release.Namespace | quote }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: queuelens
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: queuelens
    {{- with .Values.monitoring.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: queuelens
      app.kubernetes.io/component: server
  endpoints:
    - port: https
      scheme: https
      path: /metrics
      interval: {{ .Values.monitoring.interval }}
      authorization:
        type: Bearer
        credentials: {name: queuelens-metrics-reader, key: token}
      tlsConfig:
        # Prometheus connects to each pod's address, which the certificate does not have.
        serverName: queuelens.{{ .Release.Namespace }}.svc
        ca:
          secret:
            name: {{ ternary "queuelens-serving" "queuelens-tls" .Values.certManager.enabled }}
            key: ca.crt
{{- end }}
