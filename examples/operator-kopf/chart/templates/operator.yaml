apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels:
      app: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}
    spec:
      serviceAccountName: {{ .Release.Name }}
      containers:
      - name: operator
        image: {{ .Values.image }}
        args: [run, --standalone, --all-namespaces, website.py, webhook.py]
        ports: [{name: webhook, containerPort: 9443}]
        readinessProbe: {tcpSocket: {port: webhook}, timeoutSeconds: 30}
        volumeMounts: [{name: tls, mountPath: /etc/webhook, readOnly: true}]
      volumes:
      - name: tls
        secret:
          secretName: {{ .Release.Name }}
