# The chart's first hook makes the certificate of its admission webhook.
apiVersion: mkp.local/v1
kind: PodBehavior
metadata: {name: ingress-nginx}
spec:
  match:
    selector: {matchLabels: {app.kubernetes.io/component: admission-webhook}}
    command: "*create *--secret-name=*"
  creates:
    - apiVersion: v1
      kind: Secret
      metadata: {name: "$(--secret-name)"}
      stringData: {ca: simulated, cert: simulated, key: simulated}
