{{- if .Values.certManager.enabled }}
# A long-lived CA signs the serving certificate, so renewing that never changes caBundle.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: queuelens-self-signed
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: queuelens
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: queuelens-ca
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: queuelens
spec:
  isCA: true
  commonName: queuelens-ca
  duration: 87600h
  secretName: queuelens-ca
  privateKey:
    algorithm: ECDSA
    rotationPolicy: Never
  issuerRef:
    name: queuelens-self-signed
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: queuelens-ca
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: queuelens
spec:
  ca:
    secretName: queuelens-ca
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: queuelens-serving
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: queuelens
spec:
  dnsNames: [queuelens.{{ .Release.Namespace }}.svc]
  secretName: queuelens-serving
  privateKey:
    algorithm: ECDSA
  issuerRef:
    name: queuelens-ca
{{- end }}
