# What Kubernetes 1.34 answers at the edges of the core, apps and batch groups. `sent` is merged over the kind's plainest
# valid object, and then `status` and `patch` are sent if there are any. The last answer is the one that is described.
- resource: pods
  sent: {spec: {resources: {claims: []}}}
  refused: "spec.resources.claims: Forbidden: claims may not be set for Resources at pod-level"
- resource: pods
  sent: {spec: {os: {name: windows}, securityContext: {supplementalGroups: []}}}
  refused: "spec.securityContext.supplementalGroups: Forbidden: cannot be set for a windows pod"
- resource: pods
  sent: {spec: {securityContext: {supplementalGroups: []}}}
  shows: {spec.securityContext: {}}
- resource: pods
  patch: {spec: {ephemeralContainers: [{name: b, image: b, ports: []}]}}
  subresource: ephemeralcontainers
  refused: "spec.ephemeralContainers[0].ports: Forbidden: cannot be set for an Ephemeral Container"
- resource: pods
  patch: {spec: {ephemeralContainers: [{name: b, image: b, resources: {limits: {}}}]}}
  subresource: ephemeralcontainers
  refused: "spec.ephemeralContainers[0].resources: Forbidden: cannot be set for an Ephemeral Container"
- resource: pods
  sent: {metadata: {annotations: {scheduler.alpha.kubernetes.io/tolerations: '[{"key": "a", "operator": "a"}]'}}}
  refused: 'metadata.annotations.scheduler.alpha.kubernetes.io/tolerations[0].operator: Unsupported value: "a"'
- resource: pods
  sent: {spec: {containers: [{name: a, image: a, env: [{name: a}, {name: a, value: $(a)}]}]}}
  warnings: ['spec.containers[0].env[1]: hides previous definition of "a", which may be dropped when using apply']
- resource: pods
  sent: {spec: {containers: [{name: a, image: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}]}}
  shows: {spec.containers.0.imagePullPolicy: IfNotPresent}
- resource: pods
  sent: {status: {qosClass: Guaranteed}}
  shows: {status.qosClass: Guaranteed}
- resource: pods
  status: {containerStatuses: [{name: web, user: {linux: {uid: 0, gid: -1}}}]}
  refused: "status.containerStatuses[0].user.linux.gid: Invalid value: -1: must be between 0 and 2147483647, inclusive"
- resource: pods
  status: {podIPs: [{ip: 010.1.2.3}], containerStatuses: [{name: web, allocatedResources: {cpu: "0.0001"}}]}
  shows: {status.containerStatuses.0.allocatedResources.cpu: 1m}
  warnings:
    - 'status.podIPs[0].ip: non-standard IP address "010.1.2.3" will be considered invalid in a future Kubernetes release: use "10.1.2.3"'
- resource: pods
  sent:
    spec:
      containers: [{name: a, image: a, resources: {claims: [{name: a}]}}]
      resourceClaims: [{name: a, resourceClaimName: a}]
  patch: {}
  subresource: resize
  refused: "spec: Forbidden: only cpu and memory resources are mutable"
- resource: nodes
  sent: {metadata: {annotations: {scheduler.alpha.kubernetes.io/taints: '[{"key": "a"}]'}}}
  refused: "metadata.annotations.scheduler.alpha.kubernetes.io/taints[0].effect: Required value"
- resource: nodes
  status: {runtimeHandlers: [{}]}
  shows: {status.runtimeHandlers: [{name: ""}]}
- resource: services
  sent: {metadata: {annotations: {service.beta.kubernetes.io/load-balancer-source-ranges: 10.0.0.0/8}}}
  refused: "metadata.annotations[service.beta.kubernetes.io/load-balancer-source-ranges]: Forbidden: may only be used"
- resource: secrets
  sent: {type: kubernetes.io/tls, data: {tls.crt: YQ==, tls.key: YQ==}}
  patch: {metadata: {labels: {a: b}}}
  warnings: ["tls: failed to find any PEM data in certificate input"]
- resource: limitranges
  sent: {spec: {limits: []}}
  patch: {metadata: {labels: {a: b}}}
  shows: {spec.limits: null}
- resource: persistentvolumes
  sent: {spec: {hostPath: null, cinder: {volumeID: a, secretRef: {name: a}}}}
  refused: "spec.cinder.secretRef.namespace: Required value"
- resource: persistentvolumes
  sent: {spec: {hostPath: null, csi: {driver: a.io, volumeHandle: a}, volumeAttributesClassName: a}}
  patch: {spec: {volumeAttributesClassName: null}}
  refused: "spec.volumeAttributesClassName: Forbidden: update from non-nil value to nil is forbidden"
- resource: persistentvolumeclaims
  status: {allocatedResources: {cpu: "1"}}
  refused: 'status.allocatedResources: Unsupported value: "cpu": supported values: "storage"'
- resource: persistentvolumeclaims
  sent: {spec: {volumeAttributesClassName: a}}
  status: {phase: Bound, currentVolumeAttributesClassName: a}
  patch: {spec: {volumeAttributesClassName: null}}
  refused: "spec.volumeAttributesClassName: Forbidden: update to nil is forbidden when status.currentVolumeAttr"
- resource: persistentvolumeclaims
  sent: {spec: {dataSourceRef: {kind: User, name: a, namespace: a}}}
  shows: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, volumeMode: Filesystem}}
- resource: daemonsets.apps
  sent: {spec: {updateStrategy: {type: OnDelete, rollingUpdate: {}}}}
  shows: {spec.updateStrategy.rollingUpdate: {maxUnavailable: 0, maxSurge: 0}}
- resource: controllerrevisions.apps # The test sends JSON with spaces, as Python's clients do.
  patch: {revision: 2}
  refused: 'data: Invalid value: {"a":1}: field is immutable'
- resource: jobs.batch
  sent: {spec: {podFailurePolicy: {}}}
  shows: {spec.podFailurePolicy.rules: null}
- resource: cronjobs.batch
  sent: {spec: {schedule: "* * 0 * *"}}
  refused: 'spec.schedule: Invalid value: "* * 0 * *": beginning of range (0) below minimum (1): 0'
- resource: cronjobs.batch
  sent: {spec: {schedule: "+1 *-5 * * *"}}
  shows: {spec.schedule: "+1 *-5 * * *"}
- resource: persistentvolumes
  sent: {metadata: {annotations: {volume.beta.kubernetes.io/mount-options: ro}}}
  refused: "metadata.annotations.volume.beta.kubernetes.io/mount-options: Forbidden: may not specify mount options"
- resource: jobs.batch
  sent: {spec: {suspend: true}}
  patch: {spec: {template: {metadata: {labels: {job-name: null}}}}}
  refused: "spec.template.metadata.labels[job-name]: Required value: must be 'a'"
- resource: deployments.apps
  sent: {spec: {selector: {matchExpressions: [{key: a, operator: NotIn, values: [c]}]}}}
  patch: {}
  subresource: scale
  shows: {status.selector: "a=b,a notin (c)"}
- resource: pods
  patch: {metadata: {annotations: {controller.kubernetes.io/pod-deletion-cost: a}}}
  subresource: status
  refused: 'metadata.annotations[controller.kubernetes.io/pod-deletion-cost]: Invalid value: "a": must be a 32bit integer'
- resource: statefulsets.apps
  sent:
    spec:
      template: {spec: {volumes: [{name: a, cephfs: {monitors: []}}]}}
      volumeClaimTemplates:
        - {metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
  warnings: ["spec.template.spec.volumes[0].cephfs: deprecated in v1.28, non-functional in v1.31+"]
  shows: {spec.template.spec.volumes.0.cephfs: {monitors: null}}
