- says: A patch that removes `apiVersion` is refused without Kubernetes' warnings about every other field.
  differences: ['^warnings: missing "unknown field']
  request: '"apiVersion": null'
- says: A dry run never shows a `selfLink` or a `resourceVersion` that was sent with it.
  differences: ['^object: missing .metadata.(selfLink|resourceVersion)$']
  request: dryRun=All
- says: A NodePort Service that repeats a port gets a 422, with or without a cause for the node port, where Kubernetes may answer 500.
  differences: ['^causes: .*nodePort: FieldValueDuplicate', '^code: 422 for 500 duplicate nodePort']
- says: A `spec` or a `status` that an endpoint ignores has no effect on managedFields, as it can have in Kubernetes.
  differences: ['^object: \w+ \.metadata\.managedFields']
  request: '^PATCH \S*/(pods/\S+/(resize|ephemeralcontainers)|(resourceclaims|customresourcedefinitions)/\S+/status|namespaces/stored)\?|/status\?.*"generateName"'
- says: A TokenRequest's answer has no managedFields.
  differences: ['^object: \w+ \.metadata\.managedFields']
  request: '/token\?'
- says: Spaces in a DeviceClass's `parameters` are no change, where Kubernetes counts a generation and records a manager.
  differences: ['^object: \w+ \.metadata\.(managedFields|generation)']
  request: '^PATCH \S*/deviceclasses/v'
