# More valid objects for the `fields` generator, so that it reaches the rules that the plainest object never meets.
# Each is merged over its kind's entry in ../apiserver/mutation_seeds.yaml. A `status` is stored too.
# `pod` stands for every kind that holds a pod spec, and `job` for those that hold a Job's.
pod:
  - containers:
      - name: web
        image: web:1
        ports: [{name: web, containerPort: 80, hostPort: 80}, {containerPort: 81, hostIP: 10.1.2.3, hostPort: 81}]
        env:
          - {name: a, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
          - {name: b, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1m}}}
          - {name: c, valueFrom: {secretKeyRef: {name: a, key: a}}}
          - {name: d, value: $(a)}
        envFrom: [{configMapRef: {name: a}}]
        volumeMounts: [{name: a, mountPath: /a, readOnly: true}]
        volumeDevices: [{name: b, devicePath: /b}]
        livenessProbe: {httpGet: {port: web}}
        readinessProbe: {exec: {command: [a]}}
        startupProbe: {grpc: {port: 80}}
        lifecycle: {preStop: {sleep: {seconds: 1}}, postStart: {tcpSocket: {port: 80}}}
    volumes: [{name: a, emptyDir: {}}, {name: b, persistentVolumeClaim: {claimName: a}}]
  - initContainers:
      - {name: first, image: a, resources: {limits: {cpu: "1", memory: 2Mi}}}
      - {name: side, image: a, restartPolicy: Always, resources: {limits: {cpu: "1", memory: 2Mi}}}
    containers:
      - name: web
        image: web
        resources: {limits: {cpu: "1", memory: 2Mi, hugepages-2Mi: 2Mi, a.io/gpu: "1"}, claims: [{name: a}]}
        resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}]
    resourceClaims: [{name: a, resourceClaimName: a}]
  - resources: {limits: {cpu: "2", memory: 1Gi}, requests: {cpu: "1"}}
    hostUsers: false
    dnsPolicy: None
    dnsConfig: {nameservers: [10.1.2.3], searches: [a.io], options: [{name: a}]}
    hostAliases: [{ip: 10.1.2.3, hostnames: [a]}]
    imagePullSecrets: [{name: a}]
  - schedulingGates: [{name: a}]
    nodeSelector: {a: b}
    tolerations: [{key: a, operator: Exists, effect: NoExecute, tolerationSeconds: 1}]
    topologySpreadConstraints:
      - {maxSkew: 1, topologyKey: a, whenUnsatisfiable: DoNotSchedule, labelSelector: {}, matchLabelKeys: [a]}
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms: [{matchExpressions: [{key: a, operator: In, values: [a]}]}]
        preferredDuringSchedulingIgnoredDuringExecution:
          - {weight: 1, preference: {matchFields: [{key: metadata.name, operator: In, values: [a]}]}}
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          - {topologyKey: a, labelSelector: {matchLabels: {c: d}}, matchLabelKeys: [a], mismatchLabelKeys: [b]}
  - volumes:
      - {name: a, configMap: {name: a, items: [{key: a, path: a/b}, {key: b, path: b}]}}
      - {name: b, downwardAPI: {items: [{path: a, fieldRef: {fieldPath: metadata.labels}}]}}
      - name: c
        projected:
          sources:
            - secret: {name: a, items: [{key: a, path: a/b}]}
            - serviceAccountToken: {path: token}
            - downwardAPI: {items: [{path: c, resourceFieldRef: {containerName: web, resource: limits.cpu}}]}
      - name: d
        ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}
  - hostNetwork: true
    hostIPC: true
    nodeName: a
    os: {name: linux}
    securityContext:
      seccompProfile: {type: Localhost, localhostProfile: a}
      appArmorProfile: {type: Localhost, localhostProfile: a}
      sysctls: [{name: vm.a, value: a}]
    containers:
      - {name: web, image: a, securityContext: {allowPrivilegeEscalation: false, capabilities: {add: [NET_ADMIN]}}}
  - os: {name: windows}
    hostNetwork: true
    securityContext: {windowsOptions: {hostProcess: true, runAsUserName: a}}
    containers: [{name: web, image: a, securityContext: {runAsNonRoot: true}}]
job:
  - completionMode: Indexed
    completions: 10
    parallelism: 2
    backoffLimitPerIndex: 1
    maxFailedIndexes: 2
    successPolicy: {rules: [{succeededIndexes: 0-2, succeededCount: 1}]}
  - suspend: true
    podFailurePolicy:
      rules:
        - {action: Ignore, onExitCodes: {operator: In, values: [1, 2]}}
        - {action: FailJob, onPodConditions: [{type: DisruptionTarget, status: "True"}]}
Pod:
  - metadata: {labels: {a: b, b: c}}
    spec: {restartPolicy: OnFailure, activeDeadlineSeconds: 30, nodeName: a}
    status:
      phase: Running
      podIPs: [{ip: 10.1.2.3}]
      hostIP: 10.1.2.4
      hostIPs: [{ip: 10.1.2.4}]
      conditions: [{type: Ready, status: "True"}]
      containerStatuses: [{name: web, state: {terminated: {exitCode: 0}}}]
Job:
  - spec: {manualSelector: true, selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}}}
    status: {active: 1, ready: 1, failed: 1, succeeded: 1, startTime: &time "2020-01-01T00:00:00Z"}
  - spec: {completionMode: Indexed, completions: 10, backoffLimitPerIndex: 1}
    status: {completedIndexes: 0-2, failedIndexes: "4", succeeded: 3, startTime: *time}
  - status:
      startTime: *time
      completionTime: *time
      conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]
Deployment:
  - spec: {strategy: {type: Recreate}, selector: {matchExpressions: [{key: a, operator: In, values: [b]}]}}
    status: &counts {replicas: 2, readyReplicas: 1, availableReplicas: 1, collisionCount: 1}
  - spec: {strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}}
DaemonSet:
  - spec: {updateStrategy: {type: OnDelete}}
  - spec: {updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}}
StatefulSet:
  - spec:
      serviceName: a
      updateStrategy: {type: OnDelete}
      volumeClaimTemplates:
        - {metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
    status: *counts
Service:
  - spec: {type: ClusterIP, selector: {a: b}, sessionAffinity: ClientIP, ports: [{name: a, port: 80}, {name: b, port: 1}]}
  - spec: {type: ClusterIP, clusterIP: None}
  - spec: {type: ClusterIP, clusterIP: None, selector: {a: b}}
  - spec: {type: ExternalName, externalName: a.io}
  - spec: {type: LoadBalancer, externalTrafficPolicy: Local, loadBalancerSourceRanges: [10.0.0.0/8]}
    status: {loadBalancer: {ingress: [{ip: 10.1.2.3, ports: [{port: 80, protocol: TCP}]}]}}
  - spec: {type: LoadBalancer, allocateLoadBalancerNodePorts: false, loadBalancerClass: a.io/b}
Node:
  - spec: {podCIDRs: [10.1.0.0/24], providerID: a, taints: [{key: a, effect: NoSchedule}]}
    status: {capacity: {cpu: "1"}, addresses: [{type: InternalIP, address: 10.1.2.3}]}
PersistentVolume:
  - spec:
      hostPath: null
      volumeAttributesClassName: a
      csi: {driver: a.io, volumeHandle: a, nodeStageSecretRef: {name: a, namespace: a}}
  - spec:
      hostPath: null
      local: {path: /a}
      nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: In, values: [a]}]}]}}
    status: {phase: Available}
  - spec: {hostPath: null, iscsi: {targetPortal: a, iqn: "iqn.2001-04.io.a:b", lun: 1, secretRef: {name: a}}}
PersistentVolumeClaim:
  - spec: {volumeName: a, storageClassName: a, volumeAttributesClassName: a}
    status: {phase: Bound, capacity: {storage: 1Gi}, currentVolumeAttributesClassName: a}
  - spec: {dataSource: {kind: PersistentVolumeClaim, name: a}, selector: {matchLabels: {a: b}}}
  - spec: {dataSourceRef: {apiGroup: a.io, kind: A, name: a}}
ResourceQuota:
  - spec:
      scopes: [NotTerminating]
      scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [a]}]}
  - spec: {hard: {requests.cpu: "1", limits.cpu: "2", requests.memory: 1Gi, limits.memory: 1Gi}}
LimitRange:
  - spec: {limits: [{type: Pod, min: {cpu: "1"}, max: {cpu: "2"}, maxLimitRequestRatio: {cpu: "2"}}]}
  - spec: {limits: [{type: PersistentVolumeClaim, min: {storage: "1"}}]}
ConfigMap:
  - {immutable: true, data: {a: b}, binaryData: {b: YQ==}}
Secret:
  - {immutable: true, type: kubernetes.io/tls, data: {tls.crt: YQ==, tls.key: YQ==}}
  - {type: kubernetes.io/dockerconfigjson, data: {.dockerconfigjson: e30=}}
Event:
  - {series: {count: 2, lastObservedTime: "2027-01-15T08:00:00.000000Z"}}
ResourceClaim:
  - spec:
      devices:
        requests:
          - name: a
            exactly:
              deviceClassName: a
              selectors: [{cel: {expression: 'true'}}]
              tolerations: [{key: a, value: a, effect: NoExecute}]
        constraints: [{requests: [a], matchAttribute: a.io/b}]
        config: [{requests: [a], opaque: {driver: a.io, parameters: {a: 1}}}]
    status:
      allocation:
        nodeSelector:
          nodeSelectorTerms:
            - matchExpressions: [{key: a, operator: In, values: [a]}]
              matchFields: [{key: metadata.name, operator: In, values: [a]}]
        devices:
          results: [{request: a, driver: a.io, pool: a, device: a}]
          config:
            - {source: FromClaim, requests: [a], opaque: {driver: a.io, parameters: {a: 1}}}
      reservedFor: [{resource: pods, name: a, uid: a}]
      devices:
        - driver: a.io
          pool: a
          device: a
          conditions:
            - type: Ready
              status: "True"
              reason: A
              message: a
              lastTransitionTime: '2020-01-02T03:04:05Z'
          data: {a: 1}
          networkData: {interfaceName: a, hardwareAddress: a, ips: [10.0.0.1/8]}
ResourceClaimTemplate:
  - spec:
      metadata: {labels: {a: b}}
      spec:
        devices:
          requests:
            - name: a
              firstAvailable: [{name: b, deviceClassName: a, tolerations: [{operator: Exists}]}]
          constraints: [{requests: [a/b], matchAttribute: a.io/b}]
ResourceSlice:
  - spec:
      driver: a.io
      nodeSelector:
        nodeSelectorTerms:
          - matchExpressions: [{key: a, operator: In, values: [a]}]
            matchFields: [{key: metadata.name, operator: In, values: [a]}]
      pool: {name: a, resourceSliceCount: 1}
      devices:
        - name: a
          attributes: {a: {version: 1.0.0}}
          capacity: {b: {value: '1'}}
          taints: [{key: a, effect: NoSchedule}]
      nodeName: null
DeviceClass:
  - spec:
      selectors: [{cel: {expression: 'true'}}]
      config: [{opaque: {driver: a.io, parameters: {a: 1}}}]
HorizontalPodAutoscaler:
  - spec:
      behavior: {scaleUp: {policies: [{type: Pods, value: 1, periodSeconds: 1}]}, scaleDown: {}}
      metrics:
        - type: Object
          object:
            describedObject: {apiVersion: apps/v1, kind: Deployment, name: a}
            metric:
              name: a
              selector: {matchLabels: {a: b}, matchExpressions: [{key: a, operator: In, values: [a]}]}
            target: {type: Value, value: '1'}
    status:
      conditions: [{type: a, status: "True"}]
      currentMetrics: [{type: Resource, resource: {name: cpu, current: {}}}]
  - spec:
      metrics:
        - type: External
          external: {metric: {name: a}, target: {type: Value, value: '1'}}
  - spec:
      metrics:
        - type: ContainerResource
          containerResource: {name: cpu, container: a, target: {type: Utilization, averageUtilization: 1}}
  - spec:
      metrics:
        - type: Pods
          pods: {metric: {name: a}, target: {type: AverageValue, averageValue: '1'}}
EndpointSlice:
  - addressType: IPv6
    endpoints:
      - addresses: ['fd00::1']
        hints: {forZones: [{name: a}], forNodes: [{name: a}]}
        conditions: {}
        deprecatedTopology: {a: b}
    ports: [{port: 80}]
  - {addressType: FQDN, endpoints: [{addresses: [a.io]}]}
Ingress:
  - spec:
      defaultBackend: {resource: {apiGroup: a.io, kind: A, name: a}}
      tls: [{hosts: [a.io], secretName: a}]
      rules:
        - host: '*.a.io'
          http:
            paths:
              - path: /
                pathType: ImplementationSpecific
                backend: {service: {name: a, port: {name: a}}}
    status: {loadBalancer: {ingress: [{ip: 10.0.0.1, ports: [{port: 80, protocol: TCP}]}]}}
IngressClass:
  - spec:
      controller: a.io/b
      parameters: {kind: A, name: a, scope: Namespace, namespace: a}
NetworkPolicy:
  - spec:
      podSelector: {matchLabels: {a: b}, matchExpressions: [{key: a, operator: In, values: [a]}]}
      policyTypes: [Egress]
      egress:
        - to: [{ipBlock: {cidr: 10.0.0.0/8, except: [10.1.0.0/16]}}]
          ports: [{port: 80, endPort: 90}]
      ingress: [{from: [{podSelector: {}}], ports: [{port: a}]}]
ServiceCIDR:
  - spec: {cidrs: [10.8.1.0/24, 'fd00:1::/112']}
    status:
      conditions:
        - type: Ready
          status: "True"
          reason: A
          message: a
          lastTransitionTime: '2020-01-02T03:04:05Z'
PodDisruptionBudget:
  - spec:
      maxUnavailable: 10%
      selector: {matchLabels: {a: b}, matchExpressions: [{key: a, operator: In, values: [a]}]}
      minAvailable: null
    status:
      conditions:
        - type: Ready
          status: "True"
          reason: A
          message: a
          lastTransitionTime: '2020-01-02T03:04:05Z'
      disruptedPods: {a: '2020-01-02T03:04:05Z'}
StorageClass:
  - provisioner: a.io/b
    parameters: {a: b}
    mountOptions: [a]
    allowedTopologies: [{matchLabelExpressions: [{key: a, values: [a]}]}]
CSINode:
  - spec: {drivers: [{name: a.io, nodeID: a, topologyKeys: [a], allocatable: {count: 1}}]}
CSIDriver:
  - {spec: {tokenRequests: [{audience: a}], volumeLifecycleModes: [Ephemeral]}}
CSIStorageCapacity:
  - storageClassName: a
    nodeTopology: {matchLabels: {a: b}, matchExpressions: [{key: a, operator: In, values: [a]}]}
    capacity: 1Gi
VolumeAttachment:
  - spec:
      source:
        inlineVolumeSpec:
          accessModes: [ReadWriteOnce]
          csi: {driver: a.io, volumeHandle: a, nodeStageSecretRef: {name: a, namespace: a}}
        persistentVolumeName: null
    status: {attachError: {message: a}, attachmentMetadata: {a: b}}
RuntimeClass:
  - handler: a
    overhead: {podFixed: {cpu: '1'}}
    scheduling: {nodeSelector: {a: b}, tolerations: [{key: a, value: a}]}
ClusterRole:
  - rules: [{nonResourceURLs: [/a], verbs: [get]}]
    aggregationRule:
      clusterRoleSelectors:
        - {matchLabels: {a: b}, matchExpressions: [{key: a, operator: In, values: [a]}]}
ClusterRoleBinding:
  - roleRef: {kind: ClusterRole, name: view}
    subjects: [{kind: ServiceAccount, name: a, namespace: a}]
SubjectAccessReview:
  - metadata: {name: ''}
    spec:
      user: a
      resourceAttributes:
        verb: get
        fieldSelector: {requirements: [{key: a, operator: In, values: [a]}]}
        labelSelector: {requirements: [{key: a, operator: In, values: [a]}]}
SelfSubjectAccessReview:
  - metadata: {name: ''}
    spec:
      resourceAttributes: {verb: get, fieldSelector: {rawSelector: a=b}, labelSelector: {rawSelector: a=b}}
MutatingWebhookConfiguration:
  - webhooks:
      - name: a.b.io
        sideEffects: None
        admissionReviewVersions: [v1]
        clientConfig: {service: {name: a, namespace: a, path: /a}}
        namespaceSelector: {matchLabels: {a: b}, matchExpressions: [{key: a, operator: In, values: [a]}]}
        matchConditions: [{name: a, expression: 'false'}]
        rules:
          - apiGroups: [unserved.invalid]
            apiVersions: [v1]
            operations: [CREATE]
            resources: [a]
ValidatingAdmissionPolicy:
  - spec:
      paramKind: {apiVersion: v1, kind: ConfigMap}
      matchConstraints:
        resourceRules:
          - apiGroups: [unserved.invalid]
            apiVersions: [v1]
            operations: [CREATE]
            resources: [a]
      matchConditions: [{name: a, expression: 'false'}]
      variables: [{name: a, expression: '1'}]
      auditAnnotations: [{key: a, valueExpression: '''a'''}]
      validations: [{expression: 'true', message: a}]
    status:
      conditions:
        - type: Ready
          status: "True"
          reason: A
          message: a
          lastTransitionTime: '2020-01-02T03:04:05Z'
      typeChecking: {expressionWarnings: [{fieldRef: spec.a, warning: a}]}
ValidatingAdmissionPolicyBinding:
  - spec:
      policyName: a
      validationActions: [Warn]
      paramRef: {name: a, parameterNotFoundAction: Deny}
      matchResources:
        excludeResourceRules:
          - apiGroups: [unserved.invalid]
            apiVersions: [v1]
            operations: [CREATE]
            resources: [a]
FlowSchema:
  - spec:
      priorityLevelConfiguration: {name: a}
      distinguisherMethod: {type: ByUser}
      rules:
        - subjects: [{kind: ServiceAccount, serviceAccount: {name: a, namespace: a}}]
          resourceRules: [{verbs: [get], apiGroups: [a], resources: [a], namespaces: [a]}]
          nonResourceRules: [{verbs: [get], nonResourceURLs: [/a]}]
    status: {conditions: [{type: a, status: "True"}]}
PriorityLevelConfiguration:
  - spec: {type: Limited, limited: {limitResponse: {type: Reject, queuing: null}}}
    status: {conditions: [{type: a, status: "True"}]}
CertificateSigningRequest:
  - spec: {signerName: kubernetes.io/kubelet-serving, expirationSeconds: 600}
    status: {conditions: [{type: Failed, status: "True"}]}
