- says: When a ReplicationController is updated, the warnings are about its new template. Kubernetes' are about the old one.
  differences: ['^warnings: (extra|missing) "(spec\.|metadata\.|volume )']
  request: ^(PATCH|PUT) \S*/replicationcontrollers/
- says: A Service is validated before it gets its IP and node ports, not after, so an invalid one may be refused for other causes.
  differences: ["^causes: ", "^code: 422 for 500"]
  request: ^\w+ \S*/services\b
  kubernetes: "nodePort: FieldValueDuplicate|duplicate nodePort|failed to allocate|provided port is"
- says: Broken JSON inside an annotation or a Secret, and a broken duration in a schedule, are refused in other words.
  differences:
    - '^causes: \w+ (\S*annotations|data\[\]): FieldValueInvalid: .*(JSON is malformed|Input data was truncated|Expected `|invalid character|unexpected end of JSON|json: cannot)'
    - '^causes: \w+ spec\.schedule: .*failed to parse duration'
- says: An update that changes a claim's fixed spec may be refused for one cause more than in Kubernetes.
  differences: ['^causes: extra spec\.dataSource(Ref)?\.apiGroup: ', "^causes: extra spec: .*spec is immutable after creation"]
  request: '^(PATCH|PUT) \S*/persistentvolumeclaims/.*("dataSource|"storage": null|"requests": \{)'
- says: An answer has 80 warnings at most.
  differences: ['^warnings: missing "spec\.imagePullSecrets']
  request: '"imagePullSecrets": \[([^\]]*?\}, ){40}'
- says: Sending a volume's `resourceFieldRef` again without a `divisor` is no change, where Kubernetes records a new manager.
  differences: ['^object: \w+ \.metadata\.managedFields']
  request: '^(PATCH|PUT) .*"items": \[.*"resourceFieldRef": \{(?![^}]*divisor)'
