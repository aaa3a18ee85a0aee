# Each policy that is named here must also be listed in kustomization.yaml.
clients:
  - {name: team-a, service_account: team-a/agent, policy: team-a.yaml}
