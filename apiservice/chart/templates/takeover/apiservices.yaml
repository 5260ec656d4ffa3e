{{- if .Values.takeover.enabled }}
{{- range $version := list "v1beta2" "v1beta1" "v1alpha1" }}
---
{{- if eq $version "v1alpha1" }}
# Kueue no longer registers this version, so a rollback deletes it.
{{- else if not $.Values.certManager.enabled }}
# insecureSkipTLSVerify is left as Kueue set it. The server turns it off in the same write that
# sets caBundle, so there is no moment at which kube-apiserver cannot connect.
{{- end }}
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: {{ $version }}.visibility.kueue.x-k8s.io
  labels:
    app.kubernetes.io/name: queuelens
    queuelens.dev/registration: "true"
  annotations:
    argocd.argoproj.io/sync-wave: "2"
    {{- include "queuelens.injectCA" $ }}
spec:
  group: visibility.kueue.x-k8s.io
  version: {{ $version }}
  groupPriorityMinimum: 100
  versionPriority: 100
  {{- include "queuelens.service" $ | nindent 2 }}
  {{- if and $.Values.certManager.enabled (ne $version "v1alpha1") }}
  # Kueue sets it, and cert-manager cannot add a caBundle until it is off.
  insecureSkipTLSVerify: false
  {{- end }}
{{- end }}
{{- end }}
