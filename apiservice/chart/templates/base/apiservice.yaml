{{- /*
An APIService without a server stops the deletion of every namespace, and Helm waits for pods only
before hooks. So a hook creates it, with the marks by which the next upgrade adopts it as an
ordinary object. Until then Helm would not delete it, so a second hook does.

`helm template`, and so Argo CD, looks nothing up and gets the ordinary object with its sync wave.
*/}}
{{- $name := "v1alpha1.queuelens.dev" }}
{{- $hasCluster := lookup "apiregistration.k8s.io/v1" "APIService" "" "v1." }}
{{- $isRegistered := lookup "apiregistration.k8s.io/v1" "APIService" "" $name }}
{{- $hooks := list "" }}
{{- if and $hasCluster (not $isRegistered) }}
{{- if or .Values.takeover.enabled .Values.trainJobWebhooks.enabled }}
{{- fail "takeover and the TrainJob webhooks need a running server; install with takeover.enabled=false and trainJobWebhooks.enabled=false first" }}
{{- end }}
{{- $hooks = list "post-install,post-upgrade,post-rollback" "pre-delete" }}
{{- end }}
{{- range $hook := $hooks }}
---
# The server sets caBundle. The priority stays below the 1000 of CRDs, so that no short name of
# Kueue's resolves here.
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: {{ $name }}
  labels:
    app.kubernetes.io/name: queuelens
    queuelens.dev/registration: "true"
    {{- if $hook }}
    app.kubernetes.io/managed-by: Helm
    {{- end }}
  annotations:
    argocd.argoproj.io/sync-wave: "1"
    {{- include "queuelens.injectCA" $ }}
    {{- if $hook }}
    helm.sh/hook: {{ $hook }}
    meta.helm.sh/release-name: {{ $.Release.Name | quote }}
    meta.helm.sh/release-namespace: {{ $.Release.Namespace | quote }}
    {{- end }}
    {{- if eq $hook "pre-delete" }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    {{- end }}
spec:
  group: queuelens.dev
  version: v1alpha1
  groupPriorityMinimum: 100
  versionPriority: 100
  {{- include "queuelens.service" $ | nindent 2 }}
{{- end }}
