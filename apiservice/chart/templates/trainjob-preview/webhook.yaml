{{- if and .Values.trainJobPreview.enabled (not .Values.trainJobWebhooks.enabled) }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: queuelens-preview
  labels:
    app.kubernetes.io/name: queuelens
    queuelens.dev/registration: "true"
  annotations:
    argocd.argoproj.io/sync-wave: "2"
webhooks:
  - name: preview.trainjob.queuelens.dev
    # kube-apiserver calls itself, with its own credentials, and its aggregation layer passes the
    # review on. The caBundle that protects it is the APIService's, which the server keeps current.
    clientConfig:
      service:
        name: kubernetes
        namespace: default
        path: /apis/queuelens.dev/v1alpha1/trainjobpreviews
    rules:
      - apiGroups: [trainer.kubeflow.org]
        apiVersions: [v1alpha1]
        resources: [trainjobs]
        operations: [CREATE]
    objectSelector:
      matchExpressions:
        - {key: kueue.x-k8s.io/queue-name, operator: Exists}
    failurePolicy: Ignore
    timeoutSeconds: 1
    sideEffects: None
    admissionReviewVersions: [v1]
{{- end }}
