# docs/install.md has the steps. A cluster takes one release, so objects have fixed names.

image:
  # Where you pushed the image. None is published.
  repository: queuelens
  # By default the chart's appVersion.
  tag: ""
  pullPolicy: ""
imagePullSecrets: []

# Where Kueue's ConfigMap and Deployment are. The namespace must exist.
kueueNamespace: kueue-system
# The RoleBinding in kube-system that lets the server read the cluster's CAs. If you may not write
# there, turn it off and have an admin create it.
kubeSystemRoleBinding: true

# The pods' port, which kube-apiserver must reach. Managed control planes reach this one, since it
# is the kubelet's. For the same reason, choose another on Fargate or with hostNetwork.
port: 10250
servicePort: 443
# For a control plane with no route to pods, such as EKS with an overlay network.
hostNetwork: false

replicas: 2
resources:
  requests:
    cpu: 100m
    memory: 192Mi
  limits:
    memory: 1Gi
# An existing PriorityClass for the server. By default the chart makes one that no job outranks,
# which tenants can name too unless you restrict it.
priorityClassName: ""
# More flags for `queuelens serve`, such as --no-nodes.
extraArgs: []

# For the pods of both the server and the dashboard.
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}

# Answer visibility.kueue.x-k8s.io in Kueue's place. Turn it on once the server is running.
takeover:
  enabled: false

# Take the serving certificate from cert-manager, rather than issue one.
certManager:
  enabled: false

# Warn with a queue preview for each new TrainJob, beside Trainer's webhooks.
trainJobPreview:
  enabled: false
# Replace Trainer's webhooks for TrainJobs, preview included. They fail closed, so turn them on
# once the server is running.
trainJobWebhooks:
  enabled: false

monitoring:
  # A ServiceMonitor, and an account for it to scrape as. Needs the Prometheus Operator's CRDs.
  enabled: false
  # With it, a PrometheusRule.
  alerts: true
  # The labels by which your Prometheus selects those two.
  labels: {}
  interval: 30s
  # How many workloads at the head of each ClusterQueue get a series, which names them.
  topPositions: 0

# One page for everyone, which shows each caller what their own token may see.
dashboard:
  enabled: false
  replicas: 2
  resources:
    requests:
      cpu: 10m
      memory: 32Mi
    limits:
      memory: 256Mi
  ingress:
    enabled: false
    host: ""
    className: ""
    # By default the ingress controller's own certificate.
    tlsSecretName: ""
    annotations: {}
