{{- if .Values.trainJobWebhooks.enabled }}
# Webhooks run in the order of their configurations' names. Like Trainer's, this one must come
# before Kueue's, which adds its runtime patch a second time if a later change reinvokes it.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: defaulter.queuelens.dev
  labels:
    app.kubernetes.io/name: queuelens
    queuelens.dev/registration: "true"
  annotations:
    argocd.argoproj.io/sync-wave: "2"
    {{- include "queuelens.injectCA" . }}
webhooks:
  - name: defaulter.trainjob.queuelens.dev
    # The server sets caBundle.
    clientConfig:
      service:
        name: queuelens
        namespace: {{ .Release.Namespace | quote }}
        port: {{ .Values.servicePort }}
        path: /mutate-trainer-kubeflow-org-v1alpha1-trainjob
    rules:
      - apiGroups: [trainer.kubeflow.org]
        apiVersions: [v1alpha1]
        resources: [trainjobs]
        operations: [CREATE, UPDATE]
    failurePolicy: Fail
    sideEffects: None
    admissionReviewVersions: [v1]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: validator.queuelens.dev
  labels:
    app.kubernetes.io/name: queuelens
    queuelens.dev/registration: "true"
  annotations:
    argocd.argoproj.io/sync-wave: "2"
webhooks:
  - name: validator.trainjob.queuelens.dev
    # The handler of /validate-trainer-kubeflow-org-v1alpha1-trainjob, reached through the
    # aggregation layer so that the server knows who calls. The APIService's caBundle protects it.
    clientConfig:
      service:
        name: kubernetes
        namespace: default
        path: /apis/queuelens.dev/v1alpha1/trainjobvalidations
    rules:
      - apiGroups: [trainer.kubeflow.org]
        apiVersions: [v1alpha1]
        resources: [trainjobs]
        operations: [CREATE, UPDATE]
    failurePolicy: Fail
    sideEffects: None
    admissionReviewVersions: [v1]
{{- end }}
