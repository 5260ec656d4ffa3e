apiVersion: v1
kind: Service
metadata:
  name: queuelens
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: queuelens
    app.kubernetes.io/component: server
spec:
  selector:
    app.kubernetes.io/name: queuelens
    app.kubernetes.io/component: server
  ports:
    - name: https
      port: {{ .Values.servicePort }}
      targetPort: https
