{{- if and .Values.dashboard.enabled .Values.dashboard.ingress.enabled }}
{{- $ingress := .Values.dashboard.ingress }}
{{- $host := required "dashboard.ingress.enabled needs dashboard.ingress.host" $ingress.host }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: queuelens-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: queuelens
    app.kubernetes.io/component: dashboard
  {{- with $ingress.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with $ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  # Always, since callers send their tokens.
  tls:
    - hosts: [{{ quote $host }}]
      {{- with $ingress.tlsSecretName }}
      secretName: {{ quote . }}
      {{- end }}
  rules:
    - host: {{ quote $host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: queuelens-dashboard
                port: {name: http}
{{- end }}
