apiVersion: mkp.local/v1
kind: PodBehavior
metadata:
  name: load
spec:
  match: {selector: {matchLabels: {app: web}}}
  totalUsage: {cpu: 200m}
