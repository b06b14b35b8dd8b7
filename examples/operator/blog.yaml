apiVersion: examples.mkp.local/v1
kind: Website
metadata:
  name: blog
spec:
  image: nginx:1.27
  replicas: 2
