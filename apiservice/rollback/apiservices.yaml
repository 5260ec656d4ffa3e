# As Kueue's release manifests register them. Kubernetes refuses to skip verification while a
# caBundle is set, so it is emptied in the same write.
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1beta2.visibility.kueue.x-k8s.io
  labels:
    queuelens.dev/registration: "false"
spec:
  group: visibility.kueue.x-k8s.io
  version: v1beta2
  groupPriorityMinimum: 100
  versionPriority: 100
  service:
    name: kueue-visibility-server
    namespace: kueue-system
    port: 443
  insecureSkipTLSVerify: true
  caBundle: ""
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1beta1.visibility.kueue.x-k8s.io
  labels:
    queuelens.dev/registration: "false"
spec:
  group: visibility.kueue.x-k8s.io
  version: v1beta1
  groupPriorityMinimum: 100
  versionPriority: 100
  service:
    name: kueue-visibility-server
    namespace: kueue-system
    port: 443
  insecureSkipTLSVerify: true
  caBundle: ""
