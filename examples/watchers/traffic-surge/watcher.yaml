apiVersion: mkp.local/v1
kind: Watcher
metadata: {name: surge}
spec:
  description: Raise the ceiling when the autoscaler reaches it
  namespaces: {include: [live]}
  resources: [{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler}]
  events: [Updated]
  when: DEVTRON_FINAL_MANIFEST.status.currentReplicas == DEVTRON_FINAL_MANIFEST.spec.maxReplicas
  onlyOnTransition: true
  cooldown: 5m
  runbook: {name: raise-limit, parameters: {STEP: "5"}}
---
apiVersion: mkp.local/v1
kind: Runbook
metadata: {name: raise-limit}
spec:
  grant: [get, patch] # On what the Watcher watches: the autoscalers of `live`.
  job:
    backoffLimit: 2
    template:
      spec:
        runtimeClassName: process
        containers:
          - name: raise
            image: python # A process has no use for an image, but a pod must name one.
            command: [python3, -c]
            args:
              - |
                import json, os, subprocess
                autoscaler = json.loads(os.environ["DEVTRON_FINAL_MANIFEST"])
                ceiling = autoscaler["spec"]["maxReplicas"] + int(os.environ["STEP"])
                patch = json.dumps({"spec": {"maxReplicas": ceiling}})
                where = [os.environ["MKP_NAME"], "-n", os.environ["MKP_NAMESPACE"]]
                subprocess.run(["kubectl", "patch", "hpa", *where, "-p", patch], check=True)
