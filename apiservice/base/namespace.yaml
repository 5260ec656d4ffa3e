apiVersion: v1
kind: Namespace
metadata:
  name: queuelens-system
  labels:
    app.kubernetes.io/name: queuelens
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
