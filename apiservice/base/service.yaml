apiVersion: v1
kind: Service
metadata:
  name: queuelens
  namespace: queuelens-system
spec:
  selector:
    app.kubernetes.io/name: queuelens
    app.kubernetes.io/component: server
  # A list and the watch that follows it do best on the same replica.
  sessionAffinity: ClientIP
  ports:
    - name: https
      port: 443
      targetPort: https
