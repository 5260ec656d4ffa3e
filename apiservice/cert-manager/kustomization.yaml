# The base, with a certificate from cert-manager in place of the self-issued one.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
components:
  - ../components/cert-manager
