# A long-lived CA signs the serving certificate, so renewing that never changes caBundle.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: queuelens-self-signed
  namespace: queuelens-system
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: queuelens-ca
  namespace: queuelens-system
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
  namespace: queuelens-system
spec:
  ca:
    secretName: queuelens-ca
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: queuelens-serving
  namespace: queuelens-system
spec:
  dnsNames: [queuelens.queuelens-system.svc]
  secretName: queuelens-serving
  privateKey:
    algorithm: ECDSA
  issuerRef:
    name: queuelens-ca
