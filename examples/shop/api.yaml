apiVersion: apps/v1
kind: Deployment
metadata: {name: api}
spec:
  replicas: 2
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      containers:
      - name: api
        image: shop:1
        args: [api]
        env:
        - {name: RELEASE, value: one}
        - {name: DATABASE, value: /var/lib/shop/shop.db}
        ports: [{name: http, containerPort: 8080}]
        readinessProbe: {httpGet: {port: http}, periodSeconds: 1, timeoutSeconds: 30}
        # As on any cluster, a pod keeps serving until its Service has stopped sending to it.
        lifecycle: {preStop: {sleep: {seconds: 1}}}
        volumeMounts: [{name: data, mountPath: /var/lib/shop}]
      volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
