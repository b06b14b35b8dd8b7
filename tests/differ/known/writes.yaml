- says: A patch that removes `apiVersion` is refused without Kubernetes' warnings about every other field.
  differences: ['^warnings: missing "unknown field']
  request: '"apiVersion": null'
- says: A dry run never shows a `selfLink` or a `resourceVersion` that was sent with it.
  differences: ['^object: missing .metadata.(selfLink|resourceVersion)$']
  request: dryRun=All
- says: A NodePort Service that repeats a port gets a 422, with or without a cause for the node port, where Kubernetes may answer 500.
  differences: ['^causes: .*nodePort: FieldValueDuplicate', '^code: 422 for 500 duplicate nodePort']
