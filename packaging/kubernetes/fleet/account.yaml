apiVersion: v1
kind: ServiceAccount
metadata:
  name: weir
---
# All that the gateway may do: ask whose a token is.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: weir
rules:
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: weir
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: weir}
subjects:
  - {kind: ServiceAccount, name: weir, namespace: weir}
