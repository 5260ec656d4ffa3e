apiVersion: apps/v1
kind: Deployment
metadata:
  name: queuelens
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: queuelens
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: queuelens
      app.kubernetes.io/component: server
  template:
    metadata:
      labels:
        app.kubernetes.io/name: queuelens
        app.kubernetes.io/component: server
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: queuelens
      priorityClassName: {{ .Values.priorityClassName | default "queuelens" }}
      # The shutdown delay, plus the longest request.
      terminationGracePeriodSeconds: 70
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: queuelens
              app.kubernetes.io/component: server
      {{- if .Values.hostNetwork }}
      {{- if eq (int .Values.port) 10250 }}
      {{- fail "with hostNetwork, port 10250 is the kubelet's; set port to another, such as 9443" }}
      {{- end }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      {{- include "queuelens.pod" . | nindent 6 }}
      containers:
        - name: queuelens
          {{- include "queuelens.container" . | nindent 10 }}
          args:
            - serve
            {{- if .Values.certManager.enabled }}
            - --tls-cert-file=/tls/tls.crt
            - --tls-private-key-file=/tls/tls.key
            {{- else }}
            - --tls-secret=queuelens-tls
            - --tls-api-services=v1alpha1.queuelens.dev,v1beta2.visibility.kueue.x-k8s.io,v1beta1.visibility.kueue.x-k8s.io,v1alpha1.visibility.kueue.x-k8s.io
            {{- end }}
            # Set before that webhook exists, so that applying the base again cannot strand it.
            - --tls-webhook-configurations=defaulter.queuelens.dev
            # Time for the Service to stop sending connections here.
            - --shutdown-delay-duration=5s
            - --log-format=json
            - --listen=[::]:{{ .Values.port }}
            - --history-config-map={{ .Release.Namespace }}/queuelens-history
            {{- if ne .Values.kueueNamespace "kueue-system" }}
            - --kueue-namespace={{ .Values.kueueNamespace }}
            {{- end }}
            {{- with .Values.monitoring.topPositions }}
            - --metrics-top-positions={{ int . }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            # Otherwise one for each of the node's cores.
            - name: TOKIO_WORKER_THREADS
              value: "4"
          ports:
            - name: https
              containerPort: {{ .Values.port }}
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 5
          livenessProbe:
            httpGet: {path: /livez, port: https, scheme: HTTPS}
            periodSeconds: 20
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          {{- if .Values.certManager.enabled }}
          volumeMounts:
            - {name: tls, mountPath: /tls, readOnly: true}
      volumes:
        - {name: tls, secret: {secretName: queuelens-serving}}
          {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: queuelens
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: queuelens
spec:
  maxUnavailable: 1
  # A replica that is not serving must not block a node drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: queuelens
      app.kubernetes.io/component: server
{{- if not .Values.priorityClassName }}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: queuelens
  labels:
    app.kubernetes.io/name: queuelens
description: Jobs cannot evict the server behind an APIService, and it evicts none of them.
value: 1000000000
preemptionPolicy: Never
{{- end }}
