apiVersion: apps/v1
kind: Deployment
metadata:
  name: green
spec:
  replicas: 3
  selector:
    matchLabels: {app: web, track: green}
  template:
    metadata:
      labels: {app: web, track: green}
    spec:
      containers:
        - name: web
          image: shop/web:2
