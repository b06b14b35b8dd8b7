# Six CPUs of work, which the shop's pods share.
apiVersion: mkp.local/v1
kind: PodBehavior
metadata: {name: rush}
spec:
  match: {namespace: live}
  totalUsage: {cpu: "6"}
