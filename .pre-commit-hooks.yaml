- id: mkp-check
  name: mkp check
  description: Try Kubernetes manifests on a cluster in memory. Name them in `args`, as in [-f, deploy/].
  entry: mkp check
  language: python
  files: \.(ya?ml|json)$
  # Manifests depend on each other, so all are checked whichever has changed.
  pass_filenames: false
