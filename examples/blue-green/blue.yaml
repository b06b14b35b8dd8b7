apiVersion: apps/v1
kind: Deployment
metadata:
  name: blue
spec:
  replicas: 2
  selector:
    matchLabels: {app: web, track: blue}
  template:
    metadata:
      labels: {app: web, track: blue}
    spec:
      containers:
        - name: web
          image: shop/web:1
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector: {app: web, track: blue}
  ports:
    - port: 80
