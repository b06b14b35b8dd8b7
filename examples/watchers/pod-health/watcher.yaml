apiVersion: mkp.local/v1
kind: Watcher
metadata: {name: pod-health}
spec:
  description: Send an alert when a pod stops running
  namespaces: {exclude: [mkp-runbooks]}
  resources: [{apiVersion: v1, kind: Pod}]
  events: [Updated]
  when: initial.status.phase == "Running" && !(final.status.phase in ["Running", "Succeeded"])
  runbook: {name: alert}
---
apiVersion: mkp.local/v1
kind: Runbook
metadata: {name: alert}
spec:
  webhook:
    url: $(URL)
    secrets: {URL: {name: alerts, key: url}}
    body: '{"text": "$(MKP_NAMESPACE)/$(MKP_NAME) has stopped running", "pod": $(DEVTRON_FINAL_MANIFEST)}'
