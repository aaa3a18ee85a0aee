# An agent's pod with the sidecar. Apply it in a team's namespace, with kubectl -n.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - account.yaml
  - pod.yaml
images:
  - {name: weir, newName: weir, newTag: 0.2.0}
  - {name: agent, newName: python, newTag: "3.12"}
