{{- $host := printf "%s.%s.svc" .Release.Name .Release.Namespace }}
{{- $authority := genCA "website-operator" 365 }}
{{- $certificate := genSignedCert $host nil (list $host) 365 $authority }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
type: kubernetes.io/tls
data:
  tls.crt: {{ b64enc $certificate.Cert }}
  tls.key: {{ b64enc $certificate.Key }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    app: {{ .Release.Name }}
  ports: [{port: 443, targetPort: webhook}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ .Release.Name }}
webhooks:
- name: pinned.examples.mkp.local
  admissionReviewVersions: [v1]
  sideEffects: None
  timeoutSeconds: 30
  rules:
  - {apiGroups: [examples.mkp.local], apiVersions: [v1], resources: [websites], operations: [CREATE, UPDATE]}
  clientConfig:
    caBundle: {{ b64enc $authority.Cert }}
    service:
      name: {{ .Release.Name }}
      namespace: {{ .Release.Namespace }}
      path: /pinned
