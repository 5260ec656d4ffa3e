{{/* What the pods of the server and the dashboard have in common. */}}
{{- define "queuelens.pod" -}}
securityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
{{- range $key, $value := pick .Values "affinity" "imagePullSecrets" "nodeSelector" "tolerations" }}
{{- with $value }}
{{ $key }}:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}

{{/* The same for their containers. */}}
{{- define "queuelens.container" -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
{{- with .Values.image.pullPolicy }}
imagePullPolicy: {{ . }}
{{- end }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- end }}

{{/* The annotation, if any, that has cert-manager write an object's caBundle. */}}
{{- define "queuelens.injectCA" }}
{{- if .Values.certManager.enabled }}
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/queuelens-serving
{{- end }}
{{- end }}

{{/* The part of an APIService's spec that points at the server. */}}
{{- define "queuelens.service" -}}
service:
  name: queuelens
  namespace: {{ .Release.Namespace | quote }}
  port: {{ .Values.servicePort }}
{{- end }}
