apiVersion: mkp.local/v1
kind: PodBehavior
metadata:
  name: broken-v2
spec:
  match: {image: "shop/web:2"}
  exit: {code: 1}
  logs: ["fatal: DATABASE_URL is not set"]
