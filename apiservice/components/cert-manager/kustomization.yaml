# Add this to the base or to any overlay of it, after any other component.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - certificates.yaml
patches:
  - target: {kind: Deployment, name: queuelens}
    patch: |
      - {op: test, path: /spec/template/spec/containers/0/args/1, value: --tls-secret=queuelens-tls}
      - {op: replace, path: /spec/template/spec/containers/0/args/1, value: --tls-cert-file=/tls/tls.crt}
      - {op: replace, path: /spec/template/spec/containers/0/args/2, value: --tls-private-key-file=/tls/tls.key}
      - op: add
        path: /spec/template/spec/containers/0/volumeMounts
        value: [{name: tls, mountPath: /tls, readOnly: true}]
      - op: add
        path: /spec/template/spec/volumes
        value: [{name: tls, secret: {secretName: queuelens-serving}}]
  - target: {kind: APIService}
    patch: |
      - op: add
        path: /metadata/annotations/cert-manager.io~1inject-ca-from
        value: queuelens-system/queuelens-serving
  # Kueue sets it on these two, and cert-manager cannot add a caBundle until it is off. On no
  # other, because a false is not stored and Argo CD takes that for a difference.
  - target: {kind: APIService, name: 'v1beta[12]\.visibility\.kueue\.x-k8s\.io'}
    patch: |
      - {op: add, path: /spec/insecureSkipTLSVerify, value: false}
  - target: {kind: ServiceMonitor, name: queuelens}
    patch: |
      - {op: replace, path: /spec/endpoints/0/tlsConfig/ca/secret/name, value: queuelens-serving}
  - target: {kind: MutatingWebhookConfiguration, name: defaulter.queuelens.dev}
    patch: |
      - op: add
        path: /metadata/annotations/cert-manager.io~1inject-ca-from
        value: queuelens-system/queuelens-serving
  # The server no longer writes its certificate or any caBundle.
  - target: {name: queuelens-(tls|certificate|certificate-trainjob|takeover)}
    patch: |
      $patch: delete
      kind: Any
      metadata: {name: any}
