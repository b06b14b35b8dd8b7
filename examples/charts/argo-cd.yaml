# A hook of the chart makes the password of Redis. In Argo CD's plain manifests, an init container does.
apiVersion: mkp.local/v1
kind: PodBehavior
metadata: {name: argo-cd}
spec:
  match: {command: "argocd admin redis-initial-password*"}
  creates:
    - apiVersion: v1
      kind: Secret
      metadata: {name: argocd-redis}
      stringData: {auth: simulated}
