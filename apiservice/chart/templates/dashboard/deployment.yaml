{{- if .Values.dashboard.enabled }}
# No role is bound to it. The dashboard asks only with its callers' tokens.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: queuelens-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: queuelens
    app.kubernetes.io/component: dashboard
automountServiceAccountToken: false
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: queuelens-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: queuelens
    app.kubernetes.io/component: dashboard
spec:
  replicas: {{ .Values.dashboard.replicas }}
  selector:
    matchLabels:
      app.kubernetes.io/name: queuelens
      app.kubernetes.io/component: dashboard
  template:
    metadata:
      labels:
        app.kubernetes.io/name: queuelens
        app.kubernetes.io/component: dashboard
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: queuelens-dashboard
      automountServiceAccountToken: false
      # The shutdown delay, plus the longest request.
      terminationGracePeriodSeconds: 70
      {{- include "queuelens.pod" . | nindent 6 }}
      containers:
        - name: dashboard
          {{- include "queuelens.container" . | nindent 10 }}
          args:
            - dashboard
            - --shared
            - --listen=[::]:8083
            - --server=https://kubernetes.default.svc
            - --certificate-authority=/cluster/ca.crt
          env:
            # Otherwise one for each of the node's cores.
            - name: TOKIO_WORKER_THREADS
              value: "2"
          ports:
            - name: http
              containerPort: 8083
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /livez, port: http}
            periodSeconds: 20
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            {{- toYaml .Values.dashboard.resources | nindent 12 }}
          volumeMounts:
            - {name: cluster, mountPath: /cluster, readOnly: true}
      volumes:
        # Kubernetes puts its CA in every namespace.
        - {name: cluster, configMap: {name: kube-root-ca.crt}}
---
apiVersion: v1
kind: Service
metadata:
  name: queuelens-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: queuelens
    app.kubernetes.io/component: dashboard
spec:
  selector:
    app.kubernetes.io/name: queuelens
    app.kubernetes.io/component: dashboard
  ports:
    - name: http
      port: 80
      targetPort: http
{{- end }}
