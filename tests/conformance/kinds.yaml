# The resources that Kubernetes 1.34 lists, and their columns.
v1:
  bindings:
    kind: Binding
    namespaced: true
    verbs: create
  componentstatuses:
    kind: ComponentStatus
    namespaced: false
    verbs: get list
    shortNames: cs
    columns: Name:string, Status:string, Message:string, Error:string
  configmaps:
    kind: ConfigMap
    namespaced: true
    verbs: create delete deletecollection get list patch update watch
    shortNames: cm
    columns: Name:string, Data:string, Age:string
  endpoints:
    kind: Endpoints
    namespaced: true
    verbs: create delete deletecollection get list patch update watch
    shortNames: ep
    columns: Name:string, Endpoints:string, Age:string
  events:
    kind: Event
    namespaced: true
    verbs: create delete deletecollection get list patch update watch
    shortNames: ev
    columns: Last Seen:string, Type:string, Reason:string, Object:string, Subobject:string*, Source:string*,
      Message:string, First Seen:string*, Count:string*, Name:string*
  limitranges:
    kind: LimitRange
    namespaced: true
    verbs: create delete deletecollection get list patch update watch
    shortNames: limits
    columns: Name:string, Created At:date
  namespaces:
    kind: Namespace
    namespaced: false
    verbs: create delete get list patch update watch
    shortNames: ns
    columns: Name:string, Status:string, Age:string
  nodes:
    kind: Node
    namespaced: false
    verbs: create delete deletecollection get list patch update watch
    shortNames: 'no'
    columns: Name:string, Status:string, Roles:string, Age:string, Version:string, Internal-IP:string*, External-IP:string*,
      OS-Image:string*, Kernel-Version:string*, Container-Runtime:string*
  persistentvolumeclaims:
    kind: PersistentVolumeClaim
    namespaced: true
    verbs: create delete deletecollection get list patch update watch
    shortNames: pvc
    columns: Name:string, Status:string, Volume:string, Capacity:string, Access Modes:string, StorageClass:string,
      VolumeAttributesClass:string, Age:string, VolumeMode:string*
  persistentvolumes:
    kind: PersistentVolume
    namespaced: false
    verbs: create delete deletecollection get list patch update watch
    shortNames: pv
    columns: Name:string, Capacity:string, Access Modes:string, Reclaim Policy:string, Status:string, Claim:string,
      StorageClass:string, VolumeAttributesClass:string, Reason:string, Age:string, VolumeMode:string*
  pods:
    kind: Pod
    namespaced: true
    verbs: create delete deletecollection get list patch update watch
    shortNames: po
    categories: all
    columns: Name:string, Ready:string, Status:string, Restarts:string, Age:string, IP:string*, Node:string*,
      Nominated Node:string*, Readiness Gates:string*
  podtemplates:
    kind: PodTemplate
    namespaced: true
    verbs: create delete deletecollection get list patch update watch
    columns: Name:string, Containers:string, Images:string, Pod Labels:string
  replicationcontrollers:
    kind: ReplicationController
    namespaced: true
    verbs: create delete deletecollection get list patch update watch
    shortNames: rc
    categories: all
    columns: Name:string, Desired:integer, Current:integer, Ready:integer, Age:string, Containers:string*,
      Images:string*, Selector:string*
  resourcequotas:
    kind: ResourceQuota
    namespaced: true
    verbs: create delete deletecollection get list patch update watch
    shortNames: quota
    columns: Name:string, Request:string, Limit:string, Age:string
  secrets:
    kind: Secret
    namespaced: true
    verbs: create delete deletecollection get list patch update watch
    columns: Name:string, Type:string, Data:string, Age:string
  serviceaccounts:
    kind: ServiceAccount
    namespaced: true
    verbs: create delete deletecollection get list patch update watch
    shortNames: sa
    columns: Name:string, Secrets:string, Age:string
  services:
    kind: Service
    namespaced: true
    verbs: create delete deletecollection get list patch update watch
    shortNames: svc
    categories: all
    columns: Name:string, Type:string, Cluster-IP:string, External-IP:string, Port(s):string, Age:string, Selector:string*
apiregistration.k8s.io/v1:
  apiservices:
    kind: APIService
    namespaced: false
    verbs: create delete deletecollection get list patch update watch
    categories: api-extensions
    columns: Name:string, Service:string, Available:string, Age:string
apps/v1:
  controllerrevisions:
    kind: ControllerRevision
    namespaced: true
    verbs: create delete deletecollection get list patch update watch
    columns: Name:string, Controller:string, Revision:string, Age:string
  daemonsets:
    kind: DaemonSet
    namespaced: true
    verbs: create delete deletecollection get list patch update watch
    shortNames: ds
    categories: all
    columns: Name:string, Desired:integer, Current:integer, Ready:integer, Up-to-date:integer, Available:integer,
      Node Selector:string, Age:string, Containers:string*, Images:string*, Selector:string*
  deployments:
    kind: Deployment
    namespaced: true
    verbs: create delete deletecollection get list patch update watch
    shortNames: deploy
    categories: all
    columns: Name:string, Ready:string, Up-to-date:string, Available:string, Age:string, Containers:string*,
      Images:string*, Selector:string*
  replicasets:
    kind: ReplicaSet
    namespaced: true
    verbs: create delete deletecollection get list patch update watch
    shortNames: rs
    categories: all
    columns: Name:string, Desired:integer, Current:integer, Ready:integer, Age:string, Containers:string*,
      Images:string*, Selector:string*
  statefulsets:
    kind: StatefulSet
    namespaced: true
    verbs: create delete deletecollection get list patch update watch
    shortNames: sts
    categories: all
    columns: Name:string, Ready:string, Age:string, Containers:string*, Images:string*
events.k8s.io/v1:
  events:
    kind: Event
    namespaced: true
    verbs: create delete deletecollection get list patch update watch
    shortNames: ev
    columns: Last Seen:string, Type:string, Reason:string, Object:string, Subobject:string*, Source:string*,
      Message:string, First Seen:string*, Count:string*, Name:string*
authentication.k8s.io/v1:
  selfsubjectreviews:
    kind: SelfSubjectReview
    namespaced: false
    verbs: create
  tokenreviews:
    kind: TokenReview
    namespaced: false
    verbs: create
authorization.k8s.io/v1:
  localsubjectaccessreviews:
    kind: LocalSubjectAccessReview
    namespaced: true
    verbs: create
  selfsubjectaccessreviews:
    kind: SelfSubjectAccessReview
    namespaced: false
    verbs: create
  selfsubjectrulesreviews:
    kind: SelfSubjectRulesReview
    namespaced: false
    verbs: create
  subjectaccessreviews:
    kind: SubjectAccessReview
    namespaced: false
    verbs: create
autoscaling/v2:
  horizontalpodautoscalers:
    kind: HorizontalPodAutoscaler
    namespaced: true
    verbs: create delete deletecollection get list patch update watch
    shortNames: hpa
    categories: all
    columns: Name:string, Reference:string, Targets:string, MinPods:string, MaxPods:string, Replicas:string,
      Age:string
autoscaling/v1:
  horizontalpodautoscalers:
    kind: HorizontalPodAutoscaler
    namespaced: true
    verbs: create delete deletecollection get list patch update watch
    shortNames: hpa
    categories: all
    columns: Name:string, Reference:string, Targets:string, MinPods:string, MaxPods:string, Replicas:string,
      Age:string
batch/v1:
  cronjobs:
    kind: CronJob
    namespaced: true
    verbs: create delete deletecollection get list patch update watch
    shortNames: cj
    categories: all
    columns: Name:string, Schedule:string, Timezone:string, Suspend:boolean, Active:integer, Last Schedule:string,
      Age:string, Containers:string*, Images:string*, Selector:string*
  jobs:
    kind: Job
    namespaced: true
    verbs: create delete deletecollection get list patch update watch
    categories: all
    columns: Name:string, Status:string, Completions:string, Duration:string, Age:string, Containers:string*,
      Images:string*, Selector:string*
certificates.k8s.io/v1:
  certificatesigningrequests:
    kind: CertificateSigningRequest
    namespaced: false
    verbs: create delete deletecollection get list patch update watch
    shortNames: csr
    columns: Name:string, Age:string, SignerName:string, Requestor:string, RequestedDuration:string, Condition:string
networking.k8s.io/v1:
  ingressclasses:
    kind: IngressClass
    namespaced: false
    verbs: create delete deletecollection get list patch update watch
    columns: Name:string, Controller:string, Parameters:string, Age:string
  ingresses:
    kind: Ingress
    namespaced: true
    verbs: create delete deletecollection get list patch update watch
    shortNames: ing
    columns: Name:string, Class:string, Hosts:string, Address:string, Ports:string, Age:string
  ipaddresses:
    kind: IPAddress
    namespaced: false
    verbs: create delete deletecollection get list patch update watch
    shortNames: ip
    columns: Name:string, ParentRef:string
  networkpolicies:
    kind: NetworkPolicy
    namespaced: true
    verbs: create delete deletecollection get list patch update watch
    shortNames: netpol
    columns: Name:string, Pod-Selector:string, Age:string
  servicecidrs:
    kind: ServiceCIDR
    namespaced: false
    verbs: create delete deletecollection get list patch update watch
    columns: Name:string, CIDRs:string, Age:string
policy/v1:
  poddisruptionbudgets:
    kind: PodDisruptionBudget
    namespaced: true
    verbs: create delete deletecollection get list patch update watch
    shortNames: pdb
    columns: Name:string, Min Available:string, Max Unavailable:string, Allowed Disruptions:integer, Age:string
rbac.authorization.k8s.io/v1:
  clusterrolebindings:
    kind: ClusterRoleBinding
    namespaced: false
    verbs: create delete deletecollection get list patch update watch
    columns: Name:string, Role:string, Age:string, Users:string*, Groups:string*, ServiceAccounts:string*
  clusterroles:
    kind: ClusterRole
    namespaced: false
    verbs: create delete deletecollection get list patch update watch
    columns: Name:string, Created At:date
  rolebindings:
    kind: RoleBinding
    namespaced: true
    verbs: create delete deletecollection get list patch update watch
    columns: Name:string, Role:string, Age:string, Users:string*, Groups:string*, ServiceAccounts:string*
  roles:
    kind: Role
    namespaced: true
    verbs: create delete deletecollection get list patch update watch
    columns: Name:string, Created At:date
storage.k8s.io/v1:
  csidrivers:
    kind: CSIDriver
    namespaced: false
    verbs: create delete deletecollection get list patch update watch
    columns: Name:string, AttachRequired:boolean, PodInfoOnMount:boolean, StorageCapacity:boolean, TokenRequests:string,
      RequiresRepublish:boolean, Modes:string, Age:string
  csinodes:
    kind: CSINode
    namespaced: false
    verbs: create delete deletecollection get list patch update watch
    columns: Name:string, Drivers:integer, Age:string
  csistoragecapacities:
    kind: CSIStorageCapacity
    namespaced: true
    verbs: create delete deletecollection get list patch update watch
    columns: Name:string, Created At:date
  storageclasses:
    kind: StorageClass
    namespaced: false
    verbs: create delete deletecollection get list patch update watch
    shortNames: sc
    columns: Name:string, Provisioner:string, ReclaimPolicy:string, VolumeBindingMode:string, AllowVolumeExpansion:string,
      Age:string
  volumeattachments:
    kind: VolumeAttachment
    namespaced: false
    verbs: create delete deletecollection get list patch update watch
    columns: Name:string, Attacher:string, PV:string, Node:string, Attached:boolean, Age:string
  volumeattributesclasses:
    kind: VolumeAttributesClass
    namespaced: false
    verbs: create delete deletecollection get list patch update watch
    shortNames: vac
    columns: Name:string, DriverName:string, Age:string
admissionregistration.k8s.io/v1:
  mutatingwebhookconfigurations:
    kind: MutatingWebhookConfiguration
    namespaced: false
    verbs: create delete deletecollection get list patch update watch
    categories: api-extensions
    columns: Name:string, Webhooks:integer, Age:string
  validatingadmissionpolicies:
    kind: ValidatingAdmissionPolicy
    namespaced: false
    verbs: create delete deletecollection get list patch update watch
    categories: api-extensions
    columns: Name:string, Validations:integer, ParamKind:string, Age:string
  validatingadmissionpolicybindings:
    kind: ValidatingAdmissionPolicyBinding
    namespaced: false
    verbs: create delete deletecollection get list patch update watch
    categories: api-extensions
    columns: Name:string, PolicyName:string, ParamRef:string, Age:string
  validatingwebhookconfigurations:
    kind: ValidatingWebhookConfiguration
    namespaced: false
    verbs: create delete deletecollection get list patch update watch
    categories: api-extensions
    columns: Name:string, Webhooks:integer, Age:string
apiextensions.k8s.io/v1:
  customresourcedefinitions:
    kind: CustomResourceDefinition
    namespaced: false
    verbs: create delete deletecollection get list patch update watch
    shortNames: crd crds
    categories: api-extensions
    columns: Name:string, Created At:date
scheduling.k8s.io/v1:
  priorityclasses:
    kind: PriorityClass
    namespaced: false
    verbs: create delete deletecollection get list patch update watch
    shortNames: pc
    columns: Name:string, Value:integer, Global-Default:boolean, Age:string, PreemptionPolicy:string
coordination.k8s.io/v1:
  leases:
    kind: Lease
    namespaced: true
    verbs: create delete deletecollection get list patch update watch
    columns: Name:string, Holder:string, Age:string
node.k8s.io/v1:
  runtimeclasses:
    kind: RuntimeClass
    namespaced: false
    verbs: create delete deletecollection get list patch update watch
    columns: Name:string, Handler:string, Age:string
discovery.k8s.io/v1:
  endpointslices:
    kind: EndpointSlice
    namespaced: true
    verbs: create delete deletecollection get list patch update watch
    columns: Name:string, AddressType:string, Ports:string, Endpoints:string, Age:string
resource.k8s.io/v1:
  deviceclasses:
    kind: DeviceClass
    namespaced: false
    verbs: create delete deletecollection get list patch update watch
    columns: Name:string, Age:string
  resourceclaims:
    kind: ResourceClaim
    namespaced: true
    verbs: create delete deletecollection get list patch update watch
    columns: Name:string, State:string, Age:string
  resourceclaimtemplates:
    kind: ResourceClaimTemplate
    namespaced: true
    verbs: create delete deletecollection get list patch update watch
    columns: Name:string, Age:string
  resourceslices:
    kind: ResourceSlice
    namespaced: false
    verbs: create delete deletecollection get list patch update watch
    columns: Name:string, Node:string, Driver:string, Pool:string, Age:string
flowcontrol.apiserver.k8s.io/v1:
  flowschemas:
    kind: FlowSchema
    namespaced: false
    verbs: create delete deletecollection get list patch update watch
    columns: Name:string, PriorityLevel:string, MatchingPrecedence:string, DistinguisherMethod:string, Age:string,
      MissingPL:string
  prioritylevelconfigurations:
    kind: PriorityLevelConfiguration
    namespaced: false
    verbs: create delete deletecollection get list patch update watch
    columns: Name:string, Type:string, NominalConcurrencyShares:string, Queues:string, HandSize:string, QueueLengthLimit:string,
      Age:string
