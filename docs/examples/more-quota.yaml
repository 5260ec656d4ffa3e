# Try it: queuelens simulate --demo -f docs/examples/more-quota.yaml
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: evaluation
spec:
  namespaceSelector: {}
  resourceGroups:
    - coveredResources: [cpu, memory, nvidia.com/gpu]
      flavors:
        - name: l4
          resources:
            - {name: cpu, nominalQuota: 400}
            - {name: memory, nominalQuota: 3Ti}
            - {name: nvidia.com/gpu, nominalQuota: 44}
