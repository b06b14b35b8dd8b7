# A valid object of each kind, for mutations to start from. A kind that is not here starts from its metadata alone.
Pod:
  spec: &pod
    containers: &containers
      - {name: web, image: web, ports: [{containerPort: 80}], env: [{name: a}], resources: {limits: {cpu: "1"}}}
    volumes: [{name: a, emptyDir: {}}]
PodTemplate: {template: &template {metadata: {labels: {a: b}}, spec: *pod}}
Deployment: &workload {spec: {selector: {matchLabels: {a: b}}, template: *template}}
ReplicaSet: *workload
StatefulSet: *workload
DaemonSet: *workload
ReplicationController: {spec: {template: *template}}
ControllerRevision: {revision: 1, data: {a: 1}}
Job: &job {spec: {template: {spec: {restartPolicy: Never, containers: *containers}}}}
CronJob: {spec: {schedule: "* * * * *", jobTemplate: *job}}
Service: {spec: {type: NodePort, ports: [{port: 80}]}}
Endpoints: {subsets: [{addresses: [{ip: 10.0.0.1}], ports: [{port: 80}]}]}
EndpointSlice: {addressType: IPv4, endpoints: [{addresses: [10.0.0.1]}], ports: [{port: 80}]}
PersistentVolume: {spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /a}}}
PersistentVolumeClaim: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
LimitRange: {spec: {limits: [{type: Container, max: {cpu: "2"}}]}}
ResourceQuota: {spec: {hard: {pods: "1000"}}}
Binding: {target: {name: a}}
Scale: {spec: {replicas: 1}}
Event:
  involvedObject: {namespace: default}
  regarding: {namespace: default}
  eventTime: "2027-01-15T08:00:00.000000Z"
  reportingComponent: a.io/b
  reportingController: a.io/b
  reportingInstance: a
  action: a
  reason: a
  type: Normal
HorizontalPodAutoscaler: {spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}}}
PodDisruptionBudget: {spec: {minAvailable: 1, selector: {}}}
Ingress:
  spec: {rules: [{http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: a, port: {number: 80}}}}]}}]}
IngressClass: {spec: {controller: a.io/b}}
NetworkPolicy: {spec: {ingress: [{from: [{ipBlock: {cidr: 10.0.0.0/8}}], ports: [{port: 80}]}]}}
IPAddress: {metadata: {name: 10.9.0.1}, spec: {parentRef: {resource: services, name: a}}}
ServiceCIDR: {spec: {cidrs: [10.8.0.0/24]}}
StorageClass: {provisioner: a.io/b}
CSINode: {spec: {drivers: [{name: a.io, nodeID: a}]}}
CSIStorageCapacity: {storageClassName: a}
VolumeAttachment: {spec: {attacher: a.io, nodeName: a, source: {persistentVolumeName: a}}}
VolumeAttributesClass: {driverName: a.io, parameters: {a: b}}
RuntimeClass: {handler: a}
Role: &role {rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}
ClusterRole: *role
RoleBinding: &binding {roleRef: {kind: ClusterRole, name: view}, subjects: [{kind: User, name: viewer}]}
ClusterRoleBinding: *binding
TokenReview: {spec: {token: a.b.c}}
SubjectAccessReview: {metadata: {name: ""}, spec: {user: a, resourceAttributes: &attributes {verb: get, namespace: default}}}
LocalSubjectAccessReview: {metadata: {name: ""}, spec: {user: a, resourceAttributes: *attributes}}
SelfSubjectAccessReview: {metadata: {name: ""}, spec: {resourceAttributes: *attributes}}
SelfSubjectRulesReview: {spec: {namespace: default}}
MutatingWebhookConfiguration: &webhooks
  webhooks: [{name: a.b.io, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: "https://127.0.0.1"}}]
ValidatingWebhookConfiguration: *webhooks
ValidatingAdmissionPolicy:
  spec:
    matchConstraints: {resourceRules: [{apiGroups: [a.io], apiVersions: [v1], operations: [CREATE], resources: [a]}]}
    validations: [{expression: "true"}]
ValidatingAdmissionPolicyBinding: {spec: {policyName: a, validationActions: [Warn]}}
CustomResourceDefinition:
  metadata: {name: things.a.io}
  spec:
    group: a.io
    scope: Cluster
    names: {kind: Thing, plural: things}
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
APIService: {metadata: {name: v1.b.io}, spec: {group: b.io, version: v1, groupPriorityMinimum: 1, versionPriority: 1}}
FlowSchema: {spec: {priorityLevelConfiguration: {name: a}}}
PriorityLevelConfiguration: {spec: {type: Limited, limited: {limitResponse: {type: Queue, queuing: {}}}}}
ResourceClaim: &claim {spec: {devices: {requests: [{name: a, exactly: {deviceClassName: a}}]}}}
ResourceClaimTemplate: {spec: *claim}
ResourceSlice: {spec: {driver: a.io, nodeName: a, pool: {name: a, resourceSliceCount: 1}, devices: [{name: a}]}}
CertificateSigningRequest:
  spec:
    signerName: a.io/b
    usages: [client auth]
    request: |
      LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlHTE1EOENBUUF3RERFS01BZ0dBMVVFQXd3QllUQXFNQVVHQXl0
      bGNBTWhBRy83RFAzd040dGlmR0tBV3FIQgpSRG45cDNnWEFFV0R3Y1MrY1RodG1YaDVvQUF3QlFZREsyVndBMEVBMmI1eWR6M1VV
      M24yVGloeWxTVWFMOUtWCnBrbnhhZ3Y3WkVtckJSK21nVkdUMmhEUWlpZlYxSjQ3d2FwTjJsMCtyS05zTnQ2ZHVYS2g2aGk5b0VL
      ckNBPT0KLS0tLS1FTkQgQ0VSVElGSUNBVEUgUkVRVUVTVC0tLS0tCg==
