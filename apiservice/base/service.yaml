apiVersion: v1
kind: Service
metadata:
  name: queuelens
  namespace: queuelens-system
spec:
  selector:
    app.kubernetes.io/name: queuelens
    app.kubernetes.io/component: server
  ports:
    - name: https
      port: 443
      targetPort: https
