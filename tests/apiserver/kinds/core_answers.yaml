# What Kubernetes 1.34 answers to each object. A message is cut where it starts to spell out a syntax.
- resource: configmaps
  sent: {data: {a: x}, binaryData: {z: eA==}, immutable: true}
  row: {Data: 2}
  patches:
  - patch: {data: {a: y}, binaryData: null, immutable: null}
    refused:
    - 'binaryData: Forbidden: field is immutable when `immutable` is set'
    - 'data: Forbidden: field is immutable when `immutable` is set'
    - 'immutable: Forbidden: field is immutable when `immutable` is set'
- resource: secrets
  sent: {stringData: {a: x, b: y}, data: {a: eg==}}
  row: {Type: Opaque, Data: 2}
  filled: {data: {a: eA==, b: eQ==}, type: Opaque}
  patches:
  - patch: {type: x}
    refused:
    - 'type: Invalid value: "x": field is immutable'
- resource: secrets
  sent: {stringData: {a: x}, immutable: true}
  row: {Type: Opaque, Data: 1}
  filled: {data: {a: eA==}, type: Opaque}
  patches:
  - patch: {stringData: {a: y}, immutable: false}
    refused:
    - 'data: Forbidden: field is immutable when `immutable` is set'
    - 'immutable: Forbidden: field is immutable when `immutable` is set'
- resource: secrets
  sent: {type: kubernetes.io/service-account-token}
  refused:
  - 'metadata.annotations[kubernetes.io/service-account.name]: Required value'
- resource: secrets
  sent: {type: kubernetes.io/dockerconfigjson}
  refused:
  - 'data[.dockerconfigjson]: Required value'
- resource: secrets
  sent: {type: kubernetes.io/basic-auth}
  refused:
  - 'data[password]: Required value'
  - 'data[username]: Required value'
- resource: secrets
  sent: {type: kubernetes.io/ssh-auth}
  refused:
  - 'data[ssh-privatekey]: Required value'
- resource: secrets
  sent: {type: kubernetes.io/tls}
  refused:
  - 'data[tls.crt]: Required value'
  - 'data[tls.key]: Required value'
- resource: secrets
  sent: {type: kubernetes.io/tls, stringData: {tls.crt: '', tls.key: ''}}
  warnings:
  - 'tls: failed to find any PEM data in certificate input'
  filled: {data: {tls.crt: '', tls.key: ''}}
- resource: secrets
  sent: {type: kubernetes.io/ssh-auth, stringData: {ssh-privatekey: ''}}
  refused:
  - 'data[ssh-privatekey]: Required value'
- resource: serviceaccounts
  sent: {metadata: {annotations: {kubernetes.io/enforce-mountable-secrets: 'true'}}, secrets: [{name: a, namespace: b,
        kind: Secret}]}
  warnings:
  - 'metadata.annotations[kubernetes.io/enforce-mountable-secrets]: deprecated in v1.32+; prefer separate namespaces to
    isolate access to mounted secrets'
  row: {Secrets: 1}
  filled: {secrets: [{name: a}]}
- resource: leases.coordination.k8s.io
  sent: {spec: {leaseDurationSeconds: 0, leaseTransitions: -1, strategy: x, preferredHolder: a}}
  refused:
  - 'spec.leaseDurationSeconds: Invalid value: 0: must be greater than 0'
  - 'spec.leaseTransitions: Invalid value: -1: must be greater than or equal to 0'
- resource: leases.coordination.k8s.io
  sent: {spec: {strategy: x, preferredHolder: a, holderIdentity: me}}
- resource: namespaces
  sent: {spec: {finalizers: [x, a/b c]}}
  refused:
  - 'spec.finalizers: Invalid value: "a/b c": name part'
  - 'spec.finalizers: Invalid value: "x": name is neither a standard finalizer name nor is it fully qualified'
- resource: nodes
  sent: {spec: {podCIDR: 10.0.0.0/24}, status: {capacity: {cpu: '0.0001', pods: '1'}, addresses: [{type: InternalIP, address: 10.0.0.1}],
      nodeInfo: {kubeletVersion: v1, architecture: amd64}}, metadata: {labels: {node-role.kubernetes.io/b: '', kubernetes.io/role: a}}}
  row: {Status: Unknown, Roles: 'a,b', Version: v1, Internal-IP: 10.0.0.1, External-IP: <none>, OS-Image: <unknown>, Kernel-Version: <unknown>,
    Container-Runtime: <unknown>}
  filled: {spec: {podCIDRs: [10.0.0.0/24], taints: [{key: node.kubernetes.io/not-ready, effect: NoSchedule}]}}
  patches:
  - patch: {spec: {podCIDR: 10.0.1.0/24, podCIDRs: [10.0.1.0/24], externalID: x}}
    refused:
    - 'spec.externalID: Forbidden: may not be updated'
    - 'spec.podCIDRs: Forbidden: node updates may not change podCIDR except from "" to valid'
  - patch: {spec: {podCIDR: null, podCIDRs: null}}
    refused:
    - 'spec.podCIDRs: Forbidden: node updates may not change podCIDR except from "" to valid'
- resource: nodes
  sent: {spec: {providerID: a, podCIDRs: [10.0.0.1/24, 'fd00::/64'], externalID: x, configSource: {configMap: {name: a}}}}
  warnings:
  - 'spec.externalID: this field is deprecated, and is unused by Kubernetes'
  - 'spec.podCIDRs[0]: CIDR value "10.0.0.1/24" is ambiguous in this context (should be "10.0.0.0/24" or "10.0.0.1/32"?)'
  row: {Status: Unknown, Roles: <none>, Version: '', Internal-IP: <none>, External-IP: <none>, OS-Image: <unknown>, Kernel-Version: <unknown>,
    Container-Runtime: <unknown>}
  filled: {spec: {podCIDR: 10.0.0.1/24, taints: [{key: node.kubernetes.io/not-ready, effect: NoSchedule}]}}
  patches:
  - patch: {spec: {providerID: b}}
    refused:
    - 'spec.providerID: Forbidden: node updates may not change providerID except from "" to valid'
- resource: nodes
  sent: {spec: {podCIDRs: [10.0.1.0/24, 10.0.0.0/24]}}
  refused:
  - 'spec.podCIDRs: Invalid value: ["10.0.1.0/24","10.0.0.0/24"]: may specify no more than one CIDR for each IP family'
- resource: events
  sent: {metadata: {name: 'A:b'}, involvedObject: {kind: Pod, name: p, namespace: shop, fieldPath: spec}, message: ' hi ',
    source: {component: k, host: h}, count: 3, firstTimestamp: '2020-01-01T00:00:00Z'}
  row: {Type: '', Reason: '', Object: pod/p, Subobject: spec, Source: 'k, h', Message: hi, Count: 3}
- resource: events
  sent: {involvedObject: {kind: Node}}
  refused:
  - 'involvedObject.namespace: Invalid value: "": does not match event.namespace'
- resource: events
  sent: {involvedObject: {namespace: x}}
  refused:
  - 'involvedObject.namespace: Invalid value: "x": does not match event.namespace'
- resource: events
  sent: {eventTime: '2020-01-01T00:00:00.000000Z'}
  refused:
  - 'action: Required value'
  - 'involvedObject.namespace: Invalid value: "": does not match event.namespace'
  - 'reason: Required value'
  - 'reportingComponent: Invalid value: "": name part'
  - 'reportingComponent: Invalid value: "": name part must be non-empty'
  - 'reportingComponent: Required value'
  - 'reportingInstance: Required value'
- resource: events.events.k8s.io
  sent: {}
  refused:
  - 'eventTime: Required value'
  - 'involvedObject.namespace: Invalid value: "": does not match event.namespace'
  - 'type: Invalid value: "": has invalid value: '
- resource: events.events.k8s.io
  sent: {metadata: {name: 'A:b'}, eventTime: '2020-01-01T00:00:00.000000Z', regarding: {kind: Pod, name: p, namespace: shop,
      fieldPath: spec}, type: x, series: {count: 1}, deprecatedCount: 1, deprecatedSource: {host: h}, deprecatedFirstTimestamp: '2020-01-01T00:00:00Z',
    deprecatedLastTimestamp: '2020-01-01T00:00:00Z'}
  refused:
  - 'action: Required value'
  - 'count: Invalid value: "": needs to be unset'
  - 'firstTimestamp: Invalid value: "": needs to be unset'
  - 'lastTimestamp: Invalid value: "": needs to be unset'
  - 'metadata.name: Invalid value: "A:b": a lowercase RFC 1123 subdomain'
  - 'reason: Required value'
  - 'reportingController: Invalid value: "": name part'
  - 'reportingController: Invalid value: "": name part must be non-empty'
  - 'reportingController: Required value'
  - 'reportingInstance: Required value'
  - 'series.count: Invalid value: "": should be at least 2'
  - 'series.lastObservedTime: Required value'
  - 'source: Invalid value: "": needs to be unset'
  - 'type: Invalid value: "": has invalid value: x'
- resource: events.events.k8s.io
  sent: {eventTime: '2020-01-01T00:00:00.000000Z', regarding: {kind: Pod, name: p, namespace: shop, fieldPath: spec},
    type: Normal, reportingController: a, reportingInstance: b, action: c, reason: d, note: e}
  row: {Type: Normal, Reason: d, Object: pod/p, Subobject: spec, Source: 'a, b', Message: e, Count: 1}
  patches:
  - patch: {series: {count: 1}}
    refused:
    - 'series.count: Invalid value: "": should be at least 2'
    - 'series.lastObservedTime: Required value'
- resource: services
  sent: {spec: {}}
  refused:
  - 'spec.ports: Required value'
- resource: services
  sent: {spec: {clusterIP: None}}
  row: {Type: ClusterIP, Cluster-IP: None, External-IP: <none>, Port(s): <none>, Selector: <none>}
  filled: {spec: {clusterIPs: [None], type: ClusterIP, sessionAffinity: None, ipFamilies: [IPv4, IPv6], ipFamilyPolicy: RequireDualStack,
      internalTrafficPolicy: Cluster}}
- resource: services
  sent: {spec: {clusterIP: None, selector: {a: b}, sessionAffinity: ClientIP, externalIPs: [1.2.3.4], loadBalancerIP: 1.2.3.4}}
  warnings:
  - spec.loadBalancerIP is ignored for headless services
  - spec.externalIPs is ignored for headless services
  - spec.SessionAffinity is ignored for headless services
  row: {Type: ClusterIP, Cluster-IP: None, External-IP: 1.2.3.4, Port(s): <none>, Selector: a=b}
  filled: {spec: {clusterIPs: [None], type: ClusterIP, externalTrafficPolicy: Cluster, sessionAffinityConfig: {clientIP: {
          timeoutSeconds: 10800}}, ipFamilies: [IPv4], ipFamilyPolicy: SingleStack, internalTrafficPolicy: Cluster}}
- resource: services
  sent: {spec: {ports: [{port: 80}], externalIPs: ['::ffff:1.2.3.4']}}
  warnings:
  - 'spec.externalIPs[0]: non-standard IP address "::ffff:1.2.3.4" will be considered invalid in a future Kubernetes release:
    use "1.2.3.4"'
- resource: services
  sent: {spec: {ports: [{port: 80}], externalIPs: ['::ffff:127.0.0.1']}}
  refused:
  - 'spec.externalIPs[0]: Invalid value: "::ffff:127.0.0.1": may not be in the loopback range (127.0.0.0/8, ::1/128)'
- resource: services
  sent: {metadata: {name: 1a, annotations: {service.kubernetes.io/topology-aware-hints: a, service.kubernetes.io/topology-mode: b}},
    spec: {ports: [{port: 80}]}}
  refused:
  - 'metadata.annotations[service.kubernetes.io/topology-mode]: Invalid value: "b": must match annotations[service.kubernetes.io/topology-aware-hints]
    when both are specified'
  - 'metadata.name: Invalid value: "1a": a DNS-1035 label'
- resource: services
  sent: {metadata: {annotations: {service.kubernetes.io/topology-aware-hints: a}}, spec: {ports: [{port: 80}], externalName: a,
      externalIPs: [01.2.3.4]}}
  warnings:
  - annotation service.kubernetes.io/topology-aware-hints is deprecated, please use service.kubernetes.io/topology-mode
    instead
  - 'spec.externalIPs[0]: non-standard IP address "01.2.3.4" will be considered invalid in a future Kubernetes release:
    use "1.2.3.4"'
  - spec.externalName is ignored when spec.type is not "ExternalName"
  row: {Type: ClusterIP, External-IP: 01.2.3.4, Port(s): 80/TCP, Selector: <none>}
  filled: {spec: {ports: [{protocol: TCP, port: 80, targetPort: 80}], type: ClusterIP, sessionAffinity: None, externalTrafficPolicy: Cluster,
      ipFamilies: [IPv4], ipFamilyPolicy: SingleStack, internalTrafficPolicy: Cluster}}
- resource: services
  sent: {spec: {ports: [{port: 80}], type: x}}
  refused:
  - 'spec.type: Unsupported value: "x": supported values: "ClusterIP", "ExternalName", "LoadBalancer", "NodePort"'
- resource: services
  sent: {spec: {ports: [{port: 80}], sessionAffinity: ClientIP, sessionAffinityConfig: {clientIP: {timeoutSeconds: 0}}}}
  refused:
  - 'spec.sessionAffinityConfig.clientIP.timeoutSeconds: Invalid value: 0: must be greater than 0 and less than 86400'
- resource: services
  sent: {spec: {ports: [{port: 80}], clusterIP: x}}
  refused:
  - 'spec.clusterIPs[0]: Invalid value: "x": must be a valid IP address, (e.g. 10.9.8.7 or 2001:db8::ffff)'
- resource: services
  sent: {spec: {ports: [{port: 80}], clusterIP: 10.0.0.1}}
  refused:
  - 'spec.clusterIPs: Invalid value: ["10.0.0.1"]: failed to allocate IP 10.0.0.1: the provided network does not match
    the current range'
- resource: services
  sent: {spec: {ports: [{port: 80}], clusterIP: 10.96.0.1}}
  refused:
  - 'spec.clusterIPs: Invalid value: ["10.96.0.1"]: failed to allocate IP 10.96.0.1: provided IP is already allocated'
- resource: services
  sent: {spec: {ports: [{port: 80}], clusterIP: 'fd00::1'}}
  refused:
  - 'spec.clusterIPs[0]: Invalid value: ["fd00::1"]: IPv6 is not configured on this cluster'
- resource: services
  sent: {spec: {ports: [{port: 80}], clusterIPs: [10.96.0.9]}}
  refused:
  - 'spec.clusterIPs: Invalid value: ["10.96.0.9"]: must be empty when `clusterIP` is not specified'
- resource: services
  sent: {spec: {ports: [{port: 80}], clusterIP: 10.96.0.8, clusterIPs: [10.96.0.9]}}
  refused:
  - 'spec.clusterIPs: Invalid value: ["10.96.0.9"]: first value must match `clusterIP`'
- resource: services
  sent: {spec: {ports: [{port: 80}], clusterIP: None, clusterIPs: [None, 10.96.0.9]}}
  refused:
  - 'spec.clusterIPs: Invalid value: ["None","10.96.0.9"]: ''None'' must be the first and only value'
- resource: services
  sent: {spec: {ports: [{port: 80}], clusterIP: 10.96.0.8, clusterIPs: [10.96.0.8, 10.96.0.9]}}
  refused:
  - 'spec.clusterIPs: Invalid value: ["10.96.0.8","10.96.0.9"]: may specify no more than one IP for each IP family'
- resource: services
  sent: {spec: {ports: [{port: 80}], ipFamilies: [IPv6]}}
  refused:
  - 'spec.ipFamilies[0]: Invalid value: "IPv6": not configured on this cluster'
- resource: services
  sent: {spec: {ports: [{port: 80}], ipFamilies: [IPv4, IPv6]}}
  refused:
  - 'spec.ipFamilyPolicy: Invalid value: "SingleStack": must be ''RequireDualStack'' or ''PreferDualStack'' when multiple
    IP families are specified'
- resource: services
  sent: {spec: {ports: [{port: 80}], ipFamilies: [x, x], ipFamilyPolicy: y}}
  refused:
  - 'spec.ipFamilies[0]: Unsupported value: "x": supported values: "IPv4", "IPv6"'
  - 'spec.ipFamilies[1]: Duplicate value: "x"'
  - 'spec.ipFamilies[1]: Unsupported value: "x": supported values: "IPv4", "IPv6"'
  - 'spec.ipFamilyPolicy: Unsupported value: "y": supported values: "PreferDualStack", "RequireDualStack", "SingleStack"'
- resource: services
  sent: {spec: {ports: [{port: 80}], ipFamilyPolicy: RequireDualStack}}
  refused:
  - 'spec.ipFamilyPolicy: Invalid value: "RequireDualStack": this cluster is not configured for dual-stack services'
- resource: services
  sent: {spec: {ports: [{port: 80}], ipFamilyPolicy: PreferDualStack, ipFamilies: [IPv4, IPv6]}}
  refused:
  - 'spec.ipFamilies[1]: Invalid value: "IPv6": not configured on this cluster'
- resource: services
  sent: {spec: {ports: [{port: 80}], clusterIP: None, ipFamilies: [IPv6]}}
  row: {Type: ClusterIP, Cluster-IP: None, External-IP: <none>, Port(s): 80/TCP, Selector: <none>}
  filled: {spec: {ports: [{protocol: TCP, port: 80, targetPort: 80}], clusterIPs: [None], type: ClusterIP, sessionAffinity: None,
      ipFamilies: [IPv6, IPv4], ipFamilyPolicy: RequireDualStack, internalTrafficPolicy: Cluster}}
- resource: services
  sent: {spec: {ports: [{port: 80}], clusterIP: None, ipFamilyPolicy: SingleStack}}
  row: {Type: ClusterIP, Cluster-IP: None, External-IP: <none>, Port(s): 80/TCP, Selector: <none>}
  filled: {spec: {ports: [{protocol: TCP, port: 80, targetPort: 80}], clusterIPs: [None], type: ClusterIP, sessionAffinity: None,
      ipFamilies: [IPv4], internalTrafficPolicy: Cluster}}
- resource: services
  sent: {spec: {ports: [{port: 80}], clusterIP: None, type: NodePort}}
  refused:
  - 'spec.clusterIPs[0]: Invalid value: "None": may not be set to ''None'' for NodePort services'
- resource: services
  sent: {spec: {ports: [{port: 80}], type: LoadBalancer, loadBalancerSourceRanges: [' 10.0.0.1/8', x], loadBalancerClass: a
        b, externalTrafficPolicy: x}}
  refused:
  - 'spec.LoadBalancerSourceRanges[1]: Invalid value: "x": must be a valid CIDR value, (e.g. 10.9.8.0/24 or 2001:db8::/64)'
  - 'spec.externalTrafficPolicy: Unsupported value: "x": supported values: "Cluster", "Local"'
  - 'spec.loadBalancerClass: Invalid value: "a b": name part'
- resource: services
  sent: {spec: {ports: [{port: 80}], type: LoadBalancer, allocateLoadBalancerNodePorts: false, loadBalancerSourceRanges: [
        10.0.0.1/8]}}
  warnings:
  - 'spec.loadBalancerSourceRanges[0]: CIDR value "10.0.0.1/8" is ambiguous in this context (should be "10.0.0.0/8" or
    "10.0.0.1/32"?)'
  row: {Type: LoadBalancer, External-IP: <pending>, Port(s): 80/TCP, Selector: <none>}
  filled: {spec: {ports: [{protocol: TCP, port: 80, targetPort: 80}], sessionAffinity: None, externalTrafficPolicy: Cluster,
      ipFamilies: [IPv4], ipFamilyPolicy: SingleStack, internalTrafficPolicy: Cluster}}
- resource: services
  sent: {spec: {type: ExternalName}}
  refused:
  - 'spec.externalName: Required value'
- resource: services
  sent: {spec: {type: ExternalName, externalName: a.b., externalIPs: [1.2.3.4]}}
  warnings:
  - spec.externalIPs is ignored when spec.type is "ExternalName"
  row: {Type: ExternalName, Cluster-IP: <none>, External-IP: a.b., Port(s): <none>, Selector: <none>}
  filled: {spec: {sessionAffinity: None}}
- resource: services
  sent: {spec: {type: ExternalName, externalName: A, clusterIP: 10.96.0.9, ipFamilies: [IPv4], ipFamilyPolicy: SingleStack}}
  refused:
  - 'spec.clusterIPs: Forbidden: may not be set for ExternalName services'
  - 'spec.externalName: Invalid value: "A": a lowercase RFC 1123 subdomain'
  - 'spec.ipFamilies: Forbidden: may not be set for ExternalName services'
  - 'spec.ipFamilyPolicy: Forbidden: may not be set for ExternalName services'
- resource: services
  sent: {spec: {type: NodePort, ports: [{port: 80, nodePort: 80}]}}
  refused:
  - 'spec.ports[0].nodePort: Invalid value: 80: provided port is not in the valid range. The range of valid ports is 30000-32767'
- resource: services
  sent: {spec: {type: NodePort, ports: [{name: a, port: 80}, {name: b, port: 80, protocol: UDP}], selector: {a: b}}}
  row: {Type: NodePort, External-IP: <none>, Selector: a=b}
  filled: {spec: {sessionAffinity: None, externalTrafficPolicy: Cluster, ipFamilies: [IPv4], ipFamilyPolicy: SingleStack,
      internalTrafficPolicy: Cluster}}
- resource: services
  sent: {spec: {type: NodePort, clusterIP: 10.96.0.20, ports: [{port: 80, nodePort: 30020}]}}
  row: {Type: NodePort, External-IP: <none>, Selector: <none>}
  filled: {spec: {sessionAffinity: None, externalTrafficPolicy: Cluster, ipFamilies: [IPv4], ipFamilyPolicy: SingleStack,
      internalTrafficPolicy: Cluster}}
  patches:
  - patch: {spec: {clusterIP: 10.96.0.21}}
    refused:
    - 'spec.clusterIPs[0]: Invalid value: ["10.96.0.21"]: may not change once set'
  - patch: {spec: {clusterIP: None}}
    refused:
    - 'spec.clusterIPs[0]: Invalid value: "None": may not be set to ''None'' for NodePort services'
    - 'spec.clusterIPs[0]: Invalid value: ["None"]: may not change once set'
  - patch: {spec: {clusterIPs: [10.96.0.21]}}
    refused:
    - 'spec.clusterIPs: Invalid value: ["10.96.0.21"]: first value must match `clusterIP`'
  - patch: {spec: {ipFamilies: [IPv6]}}
    refused:
    - 'spec.clusterIPs[0]: Invalid value: "10.96.0.20": expected an IPv6 value as indicated by `ipFamilies[0]`'
  - patch: {spec: {ipFamilyPolicy: RequireDualStack}}
    refused:
    - 'spec.ipFamilyPolicy: Invalid value: "RequireDualStack": this cluster is not configured for dual-stack services'
  - patch: {status: {loadBalancer: {ingress: [{ip: 1.2.3.4}]}}}
    refused:
    - 'status.loadBalancer.ingress: Forbidden: may only be used when `spec.type` is ''LoadBalancer'''
- resource: services
  sent: {spec: {type: LoadBalancer, ports: [{port: 80}], externalTrafficPolicy: Local, healthCheckNodePort: 30021, loadBalancerClass: a}}
  row: {Type: LoadBalancer, External-IP: <pending>, Selector: <none>}
  filled: {spec: {sessionAffinity: None, ipFamilies: [IPv4], ipFamilyPolicy: SingleStack, allocateLoadBalancerNodePorts: true,
      internalTrafficPolicy: Cluster}}
  patches:
  - patch: {spec: {healthCheckNodePort: 30022, loadBalancerClass: b}}
    refused:
    - 'spec.healthCheckNodePort: Forbidden: field is immutable'
    - 'spec.loadBalancerClass: Invalid value: "b": may not change once set'
  - patch: {status: {loadBalancer: {ingress: [{ip: x, ipMode: y}, {hostname: 1.2.3.4, ipMode: VIP}, {hostname: A}]}}}
    refused:
    - 'status.loadBalancer.ingress[0].ip: Invalid value: "x": must be a valid IP address, (e.g. 10.9.8.7 or 2001:db8::ffff)'
    - 'status.loadBalancer.ingress[0].ipMode: Unsupported value: "y": supported values: "Proxy", "VIP"'
    - 'status.loadBalancer.ingress[1].hostname: Invalid value: "1.2.3.4": must be a DNS name, not an IP address'
    - 'status.loadBalancer.ingress[1].ipMode: Forbidden: may not be specified when `ip` is not set'
    - 'status.loadBalancer.ingress[2].hostname: Invalid value: "A": a lowercase RFC 1123 subdomain'
- resource: services
  sent: {spec: {type: ExternalName, externalName: a}}
  row: {Type: ExternalName, Cluster-IP: <none>, External-IP: a, Port(s): <none>, Selector: <none>}
  filled: {spec: {sessionAffinity: None}}
- resource: services
  sent: {spec: {clusterIP: None}}
  row: {Type: ClusterIP, Cluster-IP: None, External-IP: <none>, Port(s): <none>, Selector: <none>}
  filled: {spec: {clusterIPs: [None], type: ClusterIP, sessionAffinity: None, ipFamilies: [IPv4, IPv6], ipFamilyPolicy: RequireDualStack,
      internalTrafficPolicy: Cluster}}
  patches:
  - patch: {spec: {selector: {a: b}}}
    refused:
    - 'spec.ipFamilies[1]: Invalid value: "IPv6": not configured on this cluster'
    - 'spec.ipFamilyPolicy: Invalid value: "RequireDualStack": this cluster is not configured for dual-stack services'
- resource: priorityclasses.scheduling.k8s.io
  sent: {value: 5, globalDefault: true}
  row: {Value: 5, Global-Default: true, PreemptionPolicy: PreemptLowerPriority}
  filled: {preemptionPolicy: PreemptLowerPriority}
  patches:
  - patch: {value: 6, preemptionPolicy: Never}
    refused:
    - 'preemptionPolicy: Invalid value: "Never": field is immutable'
    - 'value: Forbidden: may not be changed in an update.'
- resource: priorityclasses.scheduling.k8s.io
  sent: {value: 1000000001, preemptionPolicy: x}
  refused:
  - 'preemptionPolicy: Unsupported value: "x": supported values: "PreemptLowerPriority", "Never"'
  - 'value: Forbidden: maximum allowed value of a user defined priority is 1000000000'
- resource: priorityclasses.scheduling.k8s.io
  sent: {metadata: {name: system-x}}
  refused:
  - 'metadata.name: Forbidden: priority class names with ''system-'' prefix are reserved for system use only. error: system-x
    is not a known system priority class'
- resource: priorityclasses.scheduling.k8s.io
  sent: {metadata: {name: system-node-critical}, value: 1}
  refused:
  - 'metadata.name: Forbidden: priority class names with ''system-'' prefix are reserved for system use only. error: value
    of system-node-critical PriorityClass must be 2000001000'
- resource: endpoints
  sent: {subsets: [{addresses: [{ip: 10.0.0.4}, {ip: 10.0.0.1}, {ip: 10.0.0.2}, {ip: 10.0.0.3}], ports: [{port: 80}]}]}
  warnings:
  - v1 Endpoints is deprecated in v1.33+; use discovery.k8s.io/v1 EndpointSlice
  row: {Endpoints: '10.0.0.4:80,10.0.0.1:80,10.0.0.2:80 + 1 more...'}
  filled: {subsets: [{addresses: [{ip: 10.0.0.4}, {ip: 10.0.0.1}, {ip: 10.0.0.2}, {ip: 10.0.0.3}], ports: [{port: 80,
            protocol: TCP}]}]}
- resource: limitranges
  sent: {spec: {limits: [{type: Container, max: {cpu: '2'}, min: {memory: 1Mi, cpu: '0.0001'}}]}}
  filled: {spec: {limits: [{type: Container, max: {cpu: '2'}, min: {cpu: 1m, memory: 1Mi}, default: {cpu: '2'}, defaultRequest: {
            cpu: '2', memory: 1Mi}}]}}
- resource: resourcequotas
  sent: {spec: {hard: {cpu: '1', limits.cpu: '2', pods: '3'}, scopes: [NotBestEffort]}}
  row: {Request: '', Limit: ''}
  patches:
  - patch: {spec: {scopes: [Terminating]}}
    refused:
    - 'spec.scopes: Invalid value: ["Terminating"]: field is immutable'
  - patch: {status: {used: {x: '-1'}}}
    refused:
    - 'status.used[x]: Invalid value: "-1": must be greater than or equal to 0'
    - 'status.used[x]: Invalid value: "x": must be a standard resource for quota'
    - 'status.used[x]: Invalid value: "x": must be a standard resource type or fully qualified'
- resource: persistentvolumes
  sent: {}
  refused:
  - 'spec.accessModes: Required value'
  - 'spec.capacity: Required value'
  - 'spec.capacity: Unsupported value: null: supported values: "storage"'
  - 'spec: Required value: must specify a volume type'
- resource: persistentvolumes
  sent: {spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteMany, ReadWriteOnce], hostPath: {path: /a}, nodeAffinity: {
        required: {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: In, values: [a]}]}]}}, claimRef: {name: a,
        namespace: b}}}
  row: {Capacity: 1Gi, Access Modes: 'RWO,RWX', Reclaim Policy: Retain, Status: Pending, Claim: b/a, StorageClass: '',
    VolumeAttributesClass: <unset>, Reason: '', VolumeMode: Filesystem}
  filled: {spec: {hostPath: {path: /a, type: ''}, persistentVolumeReclaimPolicy: Retain, volumeMode: Filesystem}}
- resource: persistentvolumes
  sent: {spec: {capacity: {cpu: '0'}, accessModes: [x, ReadWriteOncePod, ReadWriteOnce], hostPath: {path: /a/.., type: x},
      nfs: {}, persistentVolumeReclaimPolicy: x, storageClassName: A, volumeMode: x, nodeAffinity: {}, volumeAttributesClassName: ''}}
  refused:
  - 'spec.accessModes: Forbidden: may not use ReadWriteOncePod with other access modes'
  - 'spec.accessModes: Unsupported value: "x": supported values: "ReadOnlyMany", "ReadWriteMany", "ReadWriteOnce", "ReadWriteOncePod"'
  - 'spec.capacity: Unsupported value: {"cpu":"0"}: supported values: "storage"'
  - 'spec.capacity[cpu]: Invalid value: "0": must be greater than zero'
  - 'spec.csi: Required value: has to be specified when using volumeAttributesClassName'
  - 'spec.hostPath.path: Invalid value: "/a/..": must not contain ''..'''
  - 'spec.hostPath.type: Unsupported value: "x": supported values: "", "BlockDevice", "CharDevice", "Directory", "DirectoryOrCreate",
    "File", "FileOrCreate", "Socket"'
  - 'spec.nfs: Forbidden: may not specify more than 1 volume type'
  - 'spec.nodeAffinity.required: Required value: must specify required node constraints'
  - 'spec.persistentVolumeReclaimPolicy: Unsupported value: "x": supported values: "Delete", "Recycle", "Retain"'
  - 'spec.storageClassName: Invalid value: "A": a lowercase RFC 1123 subdomain'
  - 'spec.volumeAttributesClassName: Required value: an empty string is disallowed'
  - 'spec.volumeMode: Unsupported value: "x": supported values: "Block", "Filesystem"'
- resource: persistentvolumes
  sent: {spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteMany, ReadWriteOnce], hostPath: {path: /}, persistentVolumeReclaimPolicy: Recycle}}
  refused:
  - 'spec.persistentVolumeReclaimPolicy: Forbidden: may not be ''recycle'' for a hostPath mount of ''/'''
- resource: persistentvolumes
  sent: {spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteMany, ReadWriteOnce], hostPath: {path: /a}, persistentVolumeReclaimPolicy: Recycle}}
  warnings:
  - 'spec.persistentVolumeReclaimPolicy: The Recycle reclaim policy is deprecated. Instead, the recommended approach is
    to use dynamic provisioning.'
  filled: {spec: {hostPath: {path: /a, type: ''}, volumeMode: Filesystem}}
- resource: persistentvolumes
  sent: {spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteMany, ReadWriteOnce], nfs: {path: a}, nodeAffinity: {
        required: {}}, volumeAttributesClassName: A}}
  refused:
  - 'spec.csi: Required value: has to be specified when using volumeAttributesClassName'
  - 'spec.nfs.path: Invalid value: "a": must be an absolute path'
  - 'spec.nfs.server: Required value'
  - 'spec.nodeAffinity.required.nodeSelectorTerms: Required value: must have at least one node selector term'
  - 'spec.volumeAttributesClassName: Invalid value: "A": a lowercase RFC 1123 subdomain'
- resource: persistentvolumes
  sent: {spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteMany, ReadWriteOnce], gcePersistentDisk: {}}}
  refused:
  - 'spec.persistentDisk.pdName: Required value'
- resource: persistentvolumes
  sent: {spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteMany, ReadWriteOnce], hostPath: {}}}
  refused:
  - 'spec.hostPath.path: Required value'
- resource: persistentvolumes
  sent: {spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteMany, ReadWriteOnce], nfs: {}}}
  refused:
  - 'spec.nfs.path: Invalid value: "": must be an absolute path'
  - 'spec.nfs.path: Required value'
  - 'spec.nfs.server: Required value'
- resource: persistentvolumes
  sent: {spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteMany, ReadWriteOnce], iscsi: {}}}
  refused:
  - 'spec.iscsi.iqn: Required value'
  - 'spec.iscsi.targetPortal: Required value'
- resource: persistentvolumes
  sent: {spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteMany, ReadWriteOnce], fc: {}}}
  refused:
  - 'spec.fc.targetWWNs: Required value: must specify either targetWWNs or wwids, but not both'
- resource: persistentvolumes
  sent: {spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteMany, ReadWriteOnce], flocker: {}}}
  refused:
  - 'spec.flocker: Required value: one of datasetName and datasetUUID is required'
- resource: persistentvolumes
  sent: {spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteMany, ReadWriteOnce], azureFile: {}}}
  refused:
  - 'spec.azureFile.secretName: Required value'
  - 'spec.azureFile.shareName: Required value'
- resource: persistentvolumes
  sent: {spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteMany, ReadWriteOnce], quobyte: {}}}
  refused:
  - 'spec.quobyte.registry: Required value: must be a host:port pair or multiple pairs separated by commas'
  - 'spec.quobyte.volume: Required value'
- resource: persistentvolumes
  sent: {spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteMany, ReadWriteOnce], azureDisk: {}}}
  refused:
  - 'spec.azureDisk.diskName: Required value'
  - 'spec.azureDisk.diskURI: Required value'
  - 'spec.azureDisk.diskURI: Unsupported value: "": supported values: "https://{account-name}.blob.core.windows.net/{container-name}/{disk-name}.vhd"'
- resource: persistentvolumes
  sent: {spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteMany, ReadWriteOnce], scaleIO: {}}}
  refused:
  - 'spec.scaleIO.gateway: Required value'
  - 'spec.scaleIO.system: Required value'
  - 'spec.scaleIO.volumeName: Required value'
- resource: persistentvolumes
  sent: {spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteMany, ReadWriteOnce], local: {}}}
  refused:
  - 'spec.local.path: Required value'
  - 'spec.nodeAffinity: Required value: Local volume requires node affinity'
- resource: persistentvolumes
  sent: {spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteMany, ReadWriteOnce], storageos: {}}}
  refused:
  - 'spec.storageos.volumeName: Required value'
- resource: persistentvolumes
  sent: {spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteMany, ReadWriteOnce], csi: {driver: A b, volumeHandle: a,
        nodePublishSecretRef: {}, controllerExpandSecretRef: {name: A, namespace: A}}}}
  refused:
  - 'spec.csi.controllerExpandSecretRef.name: Invalid value: "A": a lowercase RFC 1123 subdomain'
  - 'spec.csi.controllerExpandSecretRef.namespace: Invalid value: "A": a lowercase RFC 1123 label'
  - 'spec.csi.driver: Invalid value: "A b": a lowercase RFC 1123 subdomain'
  - 'spec.csi.nodePublishSecretRef.name: Required value'
  - 'spec.csi.nodePublishSecretRef.namespace: Required value'
- resource: persistentvolumes
  sent: {spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteMany, ReadWriteOnce], rbd: {monitors: [a], image: a}}}
  warnings:
  - 'spec.rbd: deprecated in v1.28, non-functional in v1.31+'
  filled: {spec: {rbd: {monitors: [a], image: a, pool: rbd, user: admin, keyring: /etc/ceph/keyring}, persistentVolumeReclaimPolicy: Retain,
      volumeMode: Filesystem}}
- resource: persistentvolumes
  sent: {spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteMany, ReadWriteOnce], iscsi: {targetPortal: a, iqn: 'iqn.2001-04.com.example:a'}}}
  filled: {spec: {iscsi: {targetPortal: a, iqn: 'iqn.2001-04.com.example:a', lun: 0, iscsiInterface: default}, persistentVolumeReclaimPolicy: Retain,
      volumeMode: Filesystem}}
- resource: persistentvolumeclaims
  sent: {}
  refused:
  - 'spec.accessModes: Required value: at least 1 access mode is required'
  - 'spec.resources[storage]: Required value'
- resource: persistentvolumeclaims
  sent: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, dataSource: {kind: PersistentVolumeClaim,
        name: a}}}
  row: {Status: Pending, Volume: '', Capacity: '', Access Modes: '', StorageClass: '', VolumeAttributesClass: <unset>,
    VolumeMode: Filesystem}
  filled: {spec: {volumeMode: Filesystem, dataSourceRef: {apiGroup: null, kind: PersistentVolumeClaim, name: a}}}
- resource: persistentvolumeclaims
  sent: {metadata: {annotations: {volume.beta.kubernetes.io/storage-class: a}}, spec: {accessModes: [ReadWriteOnce], resources: {
        requests: {storage: 1m}}, dataSource: {kind: X, name: a}}}
  warnings:
  - 'metadata.annotations[volume.beta.kubernetes.io/storage-class]: deprecated since v1.8; use "storageClassName" attribute
    instead'
  - 'spec.resources.requests[storage]: fractional byte value "1m" is invalid, must be an integer'
  row: {Status: Pending, Volume: '', Capacity: '', Access Modes: '', StorageClass: a, VolumeAttributesClass: <unset>,
    VolumeMode: Filesystem}
  filled: {spec: {volumeMode: Filesystem}}
  patches:
  - patch: {metadata: {annotations: {volume.beta.kubernetes.io/storage-class: b}}}
    refused:
    - 'metadata.annotations.volume.beta.kubernetes.io/storage-class: Invalid value: "b": field is immutable'
- resource: persistentvolumeclaims
  sent: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, dataSourceRef: {kind: X, name: a,
        apiGroup: a.b}}}
  filled: {spec: {volumeMode: Filesystem, dataSource: {apiGroup: a.b, kind: X, name: a}}}
- resource: pods
  sent:
    metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/a: unconfined}}
    spec:
      os: {name: windows}
      containers: [{name: a, image: a, securityContext: {appArmorProfile: {type: RuntimeDefault}}}]
  refused:
  - 'spec.containers[0].securityContext.appArmorProfile: Forbidden: cannot be set for a windows pod'
