apiVersion: v1
kind: ServiceAccount
metadata:
  name: agent
automountServiceAccountToken: false
---
# The second wall: agents reach the gateway alone, and nothing reaches them.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: weir-agents
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: weir-agent}
  policyTypes: [Ingress, Egress]
  egress:
    - to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: weir}
          podSelector:
            matchLabels: {app.kubernetes.io/name: weir}
      ports:
        - {protocol: TCP, port: 3128}
