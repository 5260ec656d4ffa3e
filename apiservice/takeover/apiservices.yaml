# insecureSkipTLSVerify is left as Kueue set it. The server turns it off in the same write that
# sets caBundle, so there is no moment at which kube-apiserver cannot connect.
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1beta2.visibility.kueue.x-k8s.io
  labels:
    queuelens.dev/registration: "true"
spec:
  group: visibility.kueue.x-k8s.io
  version: v1beta2
  groupPriorityMinimum: 100
  versionPriority: 100
  service:
    name: queuelens
    namespace: queuelens-system
    port: 443
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1beta1.visibility.kueue.x-k8s.io
  labels:
    queuelens.dev/registration: "true"
spec:
  group: visibility.kueue.x-k8s.io
  version: v1beta1
  groupPriorityMinimum: 100
  versionPriority: 100
  service:
    name: queuelens
    namespace: queuelens-system
    port: 443
---
# Kueue no longer registers this version, so a rollback deletes it.
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1alpha1.visibility.kueue.x-k8s.io
  labels:
    queuelens.dev/registration: "true"
spec:
  group: visibility.kueue.x-k8s.io
  version: v1alpha1
  groupPriorityMinimum: 100
  versionPriority: 100
  service:
    name: queuelens
    namespace: queuelens-system
    port: 443
