# What Kubernetes 1.34 answers to objects at the edges of what each group allows. The form is that of group_answers.yaml.
- resource: storageclasses.storage.k8s.io
  sent: {provisioner: a, allowedTopologies: [{}]}
  refused:
  - 'allowedTopologies[0].matchLabelExpressions: Duplicate value: ""'
- resource: storageclasses.storage.k8s.io
  sent: {provisioner: a, reclaimPolicy: '', allowedTopologies: [{matchLabelExpressions: [{key: beta.kubernetes.io/arch,
              values: [a]}]}]}
  warnings:
  - 'allowedTopologies[0].matchLabelExpressions[0].key: deprecated since v1.14; use "kubernetes.io/arch" instead'
- resource: storageclasses.storage.k8s.io
  sent: {provisioner: a, parameters: {}}
  patches:
  - patch: {parameters: {}}
    refused:
    - 'parameters: Forbidden: updates to parameters are forbidden.'
- resource: csistoragecapacities.storage.k8s.io
  sent: {storageClassName: a, nodeTopology: {matchLabels: {beta.kubernetes.io/arch: a}, matchExpressions: [{key: beta.kubernetes.io/os,
            operator: Exists}]}}
  warnings:
  - 'nodeTopology.matchExpressions[0].key: beta.kubernetes.io/os is deprecated since v1.14; use "kubernetes.io/os" instead'
  - 'nodeTopology.matchLabels.beta.kubernetes.io/arch: deprecated since v1.14; use "kubernetes.io/arch" instead'
- resource: csinodes.storage.k8s.io
  sent: {spec: {drivers: []}}
  filled: {spec: {drivers: null}}
- resource: volumeattachments.storage.k8s.io
  sent: {spec: {attacher: a, nodeName: a, source: {inlineVolumeSpec: {accessModes: [x], capacity: {storage: 1}, storageClassName: a,
            volumeMode: Block, persistentVolumeReclaimPolicy: Delete, csi: {driver: a}}}}}
  refused:
  - 'spec.source.inlineVolumeSpec.accessModes: Unsupported value: "x": supported values: "ReadOnlyMany", "ReadWriteMany", "ReadWriteOnce", "ReadWriteOncePod"'
  - 'spec.source.inlineVolumeSpec.capacity: Forbidden: may not be specified in the context of inline volumes'
  - 'spec.source.inlineVolumeSpec.csi.volumeHandle: Required value'
  - 'spec.source.inlineVolumeSpec.persistentVolumeReclaimPolicy: Forbidden: may only be Retain in the context of inline volumes'
  - 'spec.source.inlineVolumeSpec.storageClassName: Forbidden: may not be specified in the context of inline volumes'
  - 'spec.source.inlineVolumeSpec.volumeMode: Forbidden: may not specify volumeMode other than Filesystem in the context of inline volumes'
- resource: runtimeclasses.node.k8s.io
  sent: {handler: a, scheduling: {nodeSelector: {beta.kubernetes.io/os: linux}}}
  warnings:
  - 'scheduling.nodeSelector: deprecated since v1.14; use "kubernetes.io/os" instead'
  patches:
  - patch: {scheduling: {tolerations: [{key: a, operator: In}]}}
    refused:
    - 'scheduling.tolerations.tolerations[0].operator: Unsupported value: "In": supported values: "Equal", "Exists"'
- resource: endpointslices.discovery.k8s.io
  sent: {addressType: IPv4, endpoints: []}
  filled: {endpoints: null, ports: null}
- resource: networkpolicies.networking.k8s.io
  sent: {spec: {ingress: [{from: [{ipBlock: {cidr: 010.0.0.0/8}}, {ipBlock: {cidr: 'FD00::/64'}}, {ipBlock: {cidr: '::ffff:1.2.3.0/120'}}]}]}}
  warnings:
  - 'spec.ingress[0].from[0].ipBlock.cidr: non-standard CIDR value "010.0.0.0/8" will be considered invalid in a future Kubernetes release: use "10.0.0.0/8"'
  - 'spec.ingress[0].from[1].ipBlock.cidr: IPv6 CIDR value "FD00::/64" should be in RFC 5952 canonical format ("fd00::/64")'
  - 'spec.ingress[0].from[2].ipBlock.cidr: non-standard CIDR value "::ffff:1.2.3.0/120" will be considered invalid in a future Kubernetes release: use "1.2.3.0/24"'
- resource: servicecidrs.networking.k8s.io
  sent: {spec: {cidrs: ['::ffff:1.2.3.0/120']}}
  refused:
  - 'spec.cidrs[0]: Invalid value: "::ffff:1.2.3.0/120": must not have an IPv4-mapped IPv6 address'
- resource: horizontalpodautoscalers.autoscaling
  version: v2
  sent: {spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}, behavior: {scaleUp: {
            policies: []}}}}
  refused:
  - 'spec.behavior.scaleUp.policies: Required value: must specify at least one Policy'
- resource: resourceclaims.resource.k8s.io
  sent: {spec: {}}
  filled: {spec: {devices: {requests: null}}}
- resource: resourceclaims.resource.k8s.io
  sent: {spec: {devices: {requests: [{name: a, exactly: {adminAccess: true}}]}}}
  refused:
  - 'spec.devices.requests[0].adminAccess: Forbidden: admin access to devices requires the `resource.kubernetes.io/admin-access: true` label on the containing namespace'
  - 'spec.devices.requests[0].exactly.deviceClassName: Required value'
- resource: resourceclaims.resource.k8s.io
  sent: {spec: {devices: {requests: [{name: a, exactly: {deviceClassName: a, capacity: {}}}], constraints: [{distinctAttribute: a.io/b}]}}}
  filled: {spec: {devices: {requests: [{name: a, exactly: {deviceClassName: a, allocationMode: ExactCount, count: 1}}], constraints: [
            {distinctAttribute: a.io/b}]}}}
  patches:
  - patch: {status: {allocation: {devices: {results: [{request: a, driver: a, pool: a, device: a, adminAccess: true}]}}, devices: [
          {driver: a, pool: a, device: a, networkData: {ips: [1.2.3.4, 01.2.3.4/8]}}]}}
    refused:
    - 'status.allocation.devices.results[0].adminAccess: Forbidden: admin access to devices requires the `resource.kubernetes.io/admin-access: true` label on the containing namespace'
    - 'status.devices[0].networkData.ips[0]: Invalid value: "1.2.3.4": must be a valid address in CIDR form, (e.g. 10.9.8.7/24 or 2001:db8::1/64)'
    - 'status.devices[0].networkData.ips[1]: Invalid value: "01.2.3.4/8": must be in canonical form ("1.2.3.4/8")'
- resource: resourceclaimtemplates.resource.k8s.io
  sent: {spec: {metadata: {name: a, finalizers: []}, spec: {devices: {requests: [{name: a, exactly: {deviceClassName: a,
                  adminAccess: true}}]}}}}
  refused:
  - 'spec.devices.requests[0].adminAccess: Forbidden: admin access to devices requires the `resource.kubernetes.io/admin-access: true` label on the containing namespace'
  - 'spec.metadata.finalizers: Forbidden: cannot be set'
  - 'spec.metadata.name: Forbidden: cannot be set'
- resource: validatingwebhookconfigurations.admissionregistration.k8s.io
  sent: {webhooks: [{name: a.b.io, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: 'https://127.0.0.1/%zz'}},
        {name: b.b.io, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {name: a}}}]}
  refused:
  - 'webhooks[0].clientConfig.url: Required value: url must be a valid URL: parse "https://127.0.0.1/%zz": invalid URL escape "%zz"; desired format: https://host[/path]'
  - 'webhooks[1].clientConfig.service.name: Required value'
- resource: validatingadmissionpolicies.admissionregistration.k8s.io
  sent: {spec: {validations: [{expression: 'true'}], matchConstraints: {resourceRules: [{apiGroups: [a.invalid], apiVersions: [
                v1], operations: [CREATE], resources: [a]}]}}}
  patches:
  - patch: {status: {typeChecking: {expressionWarnings: [{fieldRef: 'spec.validations[0].expression', warning: a}, {fieldRef: '*',
              warning: a}, {fieldRef: 'a[b]', warning: a}]}}}
    refused:
    - 'status.typeChecking.expressionWarnings[1].fieldRef: Invalid value: "*": invalid JSONPath: unrecognized character in action: U+002A ''*'''
    - 'status.typeChecking.expressionWarnings[2].fieldRef: Invalid value: "a[b]": invalid JSONPath: invalid array index b'
- resource: subjectaccessreviews.authorization.k8s.io
  sent: {metadata: {name: ''}, spec: {user: a, resourceAttributes: {fieldSelector: {}, labelSelector: {rawSelector: a, requirements: [
              {key: a, operator: In}, {key: a, operator: Newer}]}}}}
  refused:
  - 'spec.resourceAttributes.fieldSelector.requirements: Required value: when spec.resourceAttributes.fieldSelector is specified, requirements or rawSelector is required'
  - 'spec.resourceAttributes.labelSelector.rawSelector: Invalid value: "a": may not specified at the same time as requirements'
  - 'spec.resourceAttributes.labelSelector.requirements[0].values: Required value: must be specified when `operator` is ''In'' or ''NotIn'''
