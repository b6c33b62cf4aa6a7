# The least that a nightly `kubetf check --no-dry-run` needs. Discovery and schemas are open to every account.
apiVersion: v1
kind: Namespace
metadata:
  name: terraform
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kubetf-drift
  namespace: terraform
---
# List the kinds that your configuration manages, custom ones too, and drop the others.
# Secrets are left out, as `get` reveals their data. Add them, with `resourceNames`, to see their drift.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubetf-drift
rules:
  - apiGroups: [""]
    resources: [namespaces, configmaps, services, serviceaccounts]
    verbs: [get]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kubetf-drift
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kubetf-drift }
subjects:
  - { kind: ServiceAccount, name: kubetf-drift, namespace: terraform }
---
# Only for the `kubernetes` backend, which finds a state by its labels. This reveals every Secret in the
# namespace, so keep nothing but states there. Nothing is locked, so no right to Leases is needed.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubetf-drift
  namespace: terraform
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kubetf-drift
  namespace: terraform
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: kubetf-drift }
subjects:
  - { kind: ServiceAccount, name: kubetf-drift, namespace: terraform }
