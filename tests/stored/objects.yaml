# What make.py puts in. The controllers add the rest: pods, revisions, slices, leases, Events, an Interception.
- {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {team: a}}}
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: web}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {greeting: "grüß dich 👋"}, binaryData: {raw: AAH/}}
- {apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {word: not a real one}}
- {apiVersion: v1, kind: LimitRange, metadata: {name: small}, spec: {limits: [{type: Container, defaultRequest: {cpu: 100m}}]}}
- {apiVersion: v1, kind: ResourceQuota, metadata: {name: some}, spec: {hard: {pods: "50", requests.cpu: "20"}}}
- {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1000}
- {apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: plain}, handler: runc}
- apiVersion: mkp.local/v1
  kind: PodBehavior
  metadata: {name: chatty}
  spec: {match: {image: "nginx:*"}, logs: [listening], usage: {cpu: 50m}}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 2
    selector: &web {matchLabels: {app: web}}
    template: {metadata: {labels: {app: web}}, spec: &serving {containers: [{name: main, image: "nginx:1.27"}]}}
- apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: db}
  spec:
    selector: {matchLabels: {app: db}}
    template: {metadata: {labels: {app: db}}, spec: *serving}
    volumeClaimTemplates:
      - {metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
- apiVersion: apps/v1
  kind: DaemonSet
  metadata: {name: agent}
  spec: {selector: {matchLabels: {app: agent}}, template: {metadata: {labels: {app: agent}}, spec: *serving}}
- apiVersion: v1
  kind: ReplicationController
  metadata: {name: old}
  spec: {template: {metadata: {labels: {app: old}}, spec: *serving}}
- {apiVersion: v1, kind: PodTemplate, metadata: {name: spare}, template: {spec: *serving}}
- apiVersion: batch/v1
  kind: Job
  metadata: {name: once}
  spec: &job {template: {spec: {restartPolicy: Never, containers: [{name: main, image: busybox}]}}}
- {apiVersion: batch/v1, kind: CronJob, metadata: {name: yearly}, spec: {schedule: "@yearly", jobTemplate: {spec: *job}}}
- apiVersion: autoscaling/v2
  kind: HorizontalPodAutoscaler
  metadata: {name: web}
  spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, minReplicas: 2, maxReplicas: 4}
- {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {selector: *web, minAvailable: 1}}
- {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: LoadBalancer, selector: {app: web}, ports: [{port: 80}]}}
- {apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: front}, spec: {controller: example.com/front}}
- apiVersion: networking.k8s.io/v1
  kind: Ingress
  metadata: {name: web}
  spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}
- {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: web}, spec: {podSelector: *web}}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata: {name: reader}
  rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata: {name: reader}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}
  subjects: [{kind: ServiceAccount, name: web}]
- {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: slow}, provisioner: disk.example.com}
- {apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: disk.example.com}, spec: {}}
- apiVersion: certificates.k8s.io/v1
  kind: CertificateSigningRequest
  metadata: {name: pending}
  spec:
    signerName: example.com/nobody
    usages: [client auth]
    request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlHUU1FUUNBUUF3RVRFUE1BMEdBMVVFQXd3R2MyRnRjR3hsTUNvd0JRWURLMlZ3QXlFQWZTVFVNZWVIOTZCLwppYnJXMUx0ZTd3Mi91aVVJdUNSWjNlQ2ZpOGdnbXQrZ0FEQUZCZ01yWlhBRFFRQUF6NGpLNk84cG9TSzNvZ2dzCk40b0dxbFJwM2VkR2tXeHdjRURqSkxiL1FOWUpSeWhRL3JsNkFDaDhOVnQrZFVvSWpBZmpkNFMzdDltZkozLzkKZEdrRgotLS0tLUVORCBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0K
- {apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu}, spec: {}}
- apiVersion: flowcontrol.apiserver.k8s.io/v1
  kind: PriorityLevelConfiguration
  metadata: {name: relaxed}
  spec: {type: Limited, limited: {limitResponse: {type: Reject}}}
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata: {name: few}
  spec:
    matchConstraints: {resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE], resources: [deployments]}]}
    validations: [{expression: object.spec.replicas <= 5, message: at most five}]
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata: {name: few}
  spec: {policyName: few, validationActions: [Deny]}
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata: {name: idle}
  webhooks: # With no rules, it is never called.
    - {name: idle.example.com, clientConfig: {service: {namespace: shop, name: web}}, sideEffects: None, admissionReviewVersions: [v1]}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: widgets.example.com}
  spec:
    group: example.com
    scope: Namespaced
    names: {kind: Widget, plural: widgets}
    versions:
      - name: v1
        served: true
        storage: true
        schema: &schema
          openAPIV3Schema:
            type: object
            properties:
              spec: {type: object, properties: {size: {type: integer}, color: {type: string, default: red}}}
      - {name: v1beta1, served: true, storage: false, schema: *schema}
- {apiVersion: example.com/v1beta1, kind: Widget, metadata: {name: large}, spec: {size: 9007199254740993}}
- {apiVersion: mkp.local/v1, kind: Runbook, metadata: {name: note}, spec: {job: *job}}
- apiVersion: mkp.local/v1
  kind: Watcher
  metadata: {name: settings}
  spec: {resources: [{apiVersion: v1, kind: ConfigMap}], namespaces: {include: [shop]}, events: [Updated], runbook: {name: note}}
