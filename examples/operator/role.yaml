# What the operator needs to be allowed. Bind it to the operator's ServiceAccount with a ClusterRoleBinding.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: website-operator
rules:
  - {apiGroups: [examples.mkp.local], resources: [websites], verbs: [list, watch, patch]}
  - {apiGroups: [examples.mkp.local], resources: [websites/status], verbs: [patch]}
  - {apiGroups: [examples.mkp.local], resources: [websites/finalizers], verbs: [update]}
  - {apiGroups: [apps], resources: [deployments], verbs: [list, watch, create, patch]}
  - {apiGroups: [""], resources: [services], verbs: [list, watch, create, patch]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [websites], verbs: [create, patch]}
