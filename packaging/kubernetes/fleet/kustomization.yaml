# The gateway, with a policy for each client in place of one for all.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: weir
resources:
  - ../gateway
  - account.yaml
configMapGenerator:
  - name: weir-policy
    behavior: replace
    files: [clients.yaml, team-a.yaml]
    options: {disableNameSuffixHash: true}
patches:
  - target: {kind: Deployment, name: weir}
    patch: |
      - {op: add, path: /spec/template/spec/serviceAccountName, value: weir}
      - {op: replace, path: /spec/template/spec/automountServiceAccountToken, value: true}
      - {op: test, path: /spec/template/spec/containers/0/args/3, value: --policy=/etc/weir/policy.yaml}
      - {op: replace, path: /spec/template/spec/containers/0/args/3, value: --clients=/etc/weir/clients.yaml}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --tls-name=weir.weir.svc}
  # Agents now log in, so they may call from any namespace.
  - target: {kind: NetworkPolicy, name: weir}
    patch: |
      - {op: add, path: /spec/ingress/0/from/0/namespaceSelector, value: {}}
