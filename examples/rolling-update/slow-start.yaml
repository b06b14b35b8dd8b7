apiVersion: mkp.local/v1
kind: PodBehavior
metadata:
  name: slow-start
spec:
  match: {image: "shop/web:2"}
  readyAfter: 5m
