- says: An empty list or map that is sent where there was none is no change, where Kubernetes may count a generation and record a manager.
  differences: ['^object: \w+ \.metadata\.(managedFields|generation)']
  request: '^\w+ /apis/(admissionregistration|autoscaling|discovery|flowcontrol|networking|node|policy|rbac|resource|storage)\b.*(": \[\]|Labels": \{\})'
- says: A SelfSubjectRulesReview lists its rules in the order of the bindings' names. Kubernetes' order is random.
  differences: ['^object: \w+ \.status\.(resourceRules|nonResourceRules)\[\]']
  request: /selfsubjectrulesreviews
- says: A `spec` or a `status` that an endpoint ignores has no effect on managedFields, as it can have in Kubernetes.
  differences: ['^object: \w+ \.metadata\.managedFields']
  request: '^\w+ \S*/(servicecidrs/\S+/status.*"spec"|(horizontalpodautoscalers|flowschemas|prioritylevelconfigurations)(/[^/]+)?\?.*"status")'
