# The fleet, with its budgets in one Redis server.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: weir
resources:
  - ../fleet
  - redis.yaml
patches:
  - target: {kind: Deployment, name: weir}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --ledger=env:LEDGER}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --ledger-ca=/etc/weir-ledger/tls.crt}
      - op: add
        path: /spec/template/spec/containers/0/env
        value:
          - {name: PASSWORD, valueFrom: {secretKeyRef: {name: weir-ledger, key: password}}}
          - {name: LEDGER, value: "rediss://:$(PASSWORD)@weir-ledger:6379"}
      - op: add
        path: /spec/template/spec/containers/0/volumeMounts/-
        value: {name: ledger, mountPath: /etc/weir-ledger, readOnly: true}
      - op: add
        path: /spec/template/spec/volumes/-
        value: {name: ledger, secret: {secretName: weir-ledger, items: [{key: tls.crt, path: tls.crt}]}}
  # A replica that goes now refills nothing.
  - target: {kind: HorizontalPodAutoscaler}
    patch: |
      - {op: remove, path: /spec/behavior}
images:
  - {name: redis, newName: redis, newTag: "7.2"}
