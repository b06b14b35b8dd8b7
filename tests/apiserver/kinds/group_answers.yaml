# What Kubernetes 1.34 answers to each object. A message is cut where it starts to spell out a syntax,
# and an object in it has the field names of JSON, not of Go.
- resource: certificatesigningrequests.certificates.k8s.io
  sent: {spec: {request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlISU1HOENBUUF3RFRFTE1Ba0dBMVVFQXd3Q2FtOHdXVEFUQmdjcWhrak9QUUlCQmdncWhrak9QUU1CQndOQwpBQVF0d09WV2swZXpRaFJvckxjTy92U1RibE42di9RUW9hb09vcTF4SEtROEVjMDdZODJUa2t0RDR3MTdSYS9sCkZmanZIVHFML09taDQ0ZzExeHRuL0p0WG9BQXdDZ1lJS29aSXpqMEVBd0lEU1FBd1JnSWhBT1MyVmMrZVNIcEoKMTRTK29HL0RJSHRkalg0NTloOENsS1BDOVc1a00vTktBaUVBMGtoQUJERWFiWE1aRnhRRU43ZUY2OVM4MFVMOQpVMEowS1hySXZHRGRCSWc9Ci0tLS0tRU5EIENFUlRJRklDQVRFIFJFUVVFU1QtLS0tLQo=,
      signerName: example.com/a, usages: [client auth], expirationSeconds: 7200}}
  row: {SignerName: example.com/a, RequestedDuration: 120m, Condition: Pending}
  patches:
  - patch: {status: {certificate: eA==, conditions: [{type: Failed, status: 'False'}, {type: X}, {type: X, status: x}]}}
    refused:
    - 'status.certificate: Invalid value: "<certificate data>": must contain at least one CERTIFICATE PEM block'
    - 'status.conditions[0].status: Unsupported value: "False": supported values: "True"'
    - 'status.conditions[1].status: Required value'
    - 'status.conditions[2].status: Unsupported value: "x": supported values: "False", "True", "Unknown"'
    - 'status.conditions[2].type: Duplicate value: "X"'
- resource: certificatesigningrequests.certificates.k8s.io
  sent: {spec: {}}
  refused:
  - 'spec.request: Invalid value: null: PEM block type must be CERTIFICATE REQUEST'
  - 'spec.signerName: Required value'
  - 'spec.usages: Required value'
- resource: certificatesigningrequests.certificates.k8s.io
  sent: {spec: {request: eA==, signerName: a, usages: [x, any, any], expirationSeconds: 5}}
  refused:
  - 'spec.expirationSeconds: Invalid value: 5: may not specify a duration less than 600 seconds (10 minutes)'
  - 'spec.request: Invalid value: "eA==": PEM block type must be CERTIFICATE REQUEST'
  - 'spec.signerName: Invalid value: "a": must be a fully qualified domain and path of the form ''example.com/signer-name'''
  - 'spec.usages[0]: Unsupported value: "x": supported values: "any", "cert sign", "client auth", "code signing", "content commitment", "crl sign", "data encipherment", "decipher only", "digital signature", "email protection", "encipher only", "ipsec end system", "ipsec tunnel", "ipsec user", "key agreement", "key encipherment", "microsoft sgc", "netscape sgc", "ocsp signing", "s/mime", "server auth", "signing", "timestamping"'
  - 'spec.usages[2]: Duplicate value: "any"'
- resource: certificatesigningrequests.certificates.k8s.io
  sent: {spec: {request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlISU1HOENBUUF3RFRFTE1Ba0dBMVVFQXd3Q2FtOHdXVEFUQmdjcWhrak9QUUlCQmdncWhrak9QUU1CQndOQwpBQVF0d09WV2swZXpRaFJvckxjTy92U1RibE42di9RUW9hb09vcTF4SEtROEVjMDdZODJUa2t0RDR3MTdSYS9sCkZmanZIVHFML09taDQ0ZzExeHRuL0p0WG9BQXdDZ1lJS29aSXpqMEVBd0lEU1FBd1JnSWhBT1MyVmMrZVNIcEoKMTRTK29HL0RJSHRkalg0NTloOENsS1BDOVc1a00vTktBaUVBMGtoQUJERWFiWE1aRnhRRU43ZUY2OVM4MFVMOQpVMEowS1hySXZHRGRCSWc9Ci0tLS0tRU5EIENFUlRJRklDQVRFIFJFUVVFU1QtLS0tLQo=,
      signerName: A/B_, usages: [any]}}
  refused:
  - 'spec.signerName: Invalid value: "A": should be a domain with at least two segments separated by dots'
  - 'spec.signerName: Invalid value: "A": validating label "A": a lowercase RFC 1123 label'
  - 'spec.signerName: Invalid value: "B_": validating label "B_": a lowercase RFC 1123 subdomain'
- resource: certificatesigningrequests.certificates.k8s.io
  sent: {spec: {request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlISU1HOENBUUF3RFRFTE1Ba0dBMVVFQXd3Q2FtOHdXVEFUQmdjcWhrak9QUUlCQmdncWhrak9QUU1CQndOQwpBQVF0d09WV2swZXpRaFJvckxjTy92U1RibE42di9RUW9hb09vcTF4SEtROEVjMDdZODJUa2t0RDR3MTdSYS9sCkZmanZIVHFML09taDQ0ZzExeHRuL0p0WG9BQXdDZ1lJS29aSXpqMEVBd0lEU1FBd1JnSWhBT1MyVmMrZVNIcEoKMTRTK29HL0RJSHRkalg0NTloOENsS1BDOVc1a00vTktBaUVBMGtoQUJERWFiWE1aRnhRRU43ZUY2OVM4MFVMOQpVMEowS1hySXZHRGRCSWc9Ci0tLS0tRU5EIENFUlRJRklDQVRFIFJFUVVFU1QtLS0tLQo=,
      signerName: kubernetes.io/legacy-unknown, usages: [any]}}
  refused:
  - 'spec.signerName: Invalid value: "kubernetes.io/legacy-unknown": the legacy signerName is not allowed via this API version'
- resource: apiservices.apiregistration.k8s.io
  sent: {metadata: {name: v1.sample.example.com}, spec: {group: sample.example.com, version: v1, groupPriorityMinimum: 1,
      versionPriority: 1}}
  row: {Service: Local, Available: 'True'}
  patches:
  - patch: {status: {conditions: [{type: A, status: x}]}}
    refused:
    - 'status.conditions[0].status: Unsupported value: "x": supported values: "True", "False", "Unknown"'
  - patch: {spec: {service: {name: a, namespace: b, port: 0}}}
    refused:
    - 'spec.service.port: Invalid value: 0: port is not valid: must be between 1 and 65535, inclusive'
- resource: apiservices.apiregistration.k8s.io
  sent: {spec: {caBundle: eA==, insecureSkipTLSVerify: true}}
  refused:
  - 'metadata.name: Invalid value: "sample": must be `spec.version+"."+spec.group`: "."'
  - 'spec.caBundle: Invalid value: "1 bytes": local APIServices may not have a caBundle'
  - 'spec.group: Required value: only v1 may have an empty group and it better be legacy kube'
  - 'spec.groupPriorityMinimum: Invalid value: 0: must be positive and less than 20000'
  - 'spec.insecureSkipTLSVerify: Invalid value: true: local APIServices may not have insecureSkipTLSVerify'
  - 'spec.version: Invalid value: "": a DNS-1035 label'
  - 'spec.versionPriority: Invalid value: 0: must be positive and less than 1000'
- resource: apiservices.apiregistration.k8s.io
  sent: {spec: {group: A, version: V, groupPriorityMinimum: 20001, versionPriority: 1001, service: {}, caBundle: eA==, insecureSkipTLSVerify: true}}
  refused:
  - 'metadata.name: Invalid value: "sample": must be `spec.version+"."+spec.group`: "V.A"'
  - 'spec.group: Invalid value: "A": a lowercase RFC 1123 subdomain'
  - 'spec.groupPriorityMinimum: Invalid value: 20001: must be positive and less than 20000'
  - 'spec.insecureSkipTLSVerify: Invalid value: true: may not be true if caBundle is present'
  - 'spec.service.name: Required value'
  - 'spec.service.namespace: Required value'
  - 'spec.version: Invalid value: "V": a DNS-1035 label'
  - 'spec.versionPriority: Invalid value: 1001: must be positive and less than 1000'
- resource: flowschemas.flowcontrol.apiserver.k8s.io
  sent: {spec: {priorityLevelConfiguration: {name: a}, rules: [{subjects: [{kind: User, user: {name: nobody-at-all}}], resourceRules: [
            {verbs: [get], apiGroups: [''], resources: [pods], clusterScope: true}]}]}}
  filled: {spec: {priorityLevelConfiguration: {name: a}, matchingPrecedence: 1000, rules: [{subjects: [{kind: User, user: {
                name: nobody-at-all}}], resourceRules: [{verbs: [get], apiGroups: [''], resources: [pods], clusterScope: true,
              namespaces: null}]}]}}
  row: {PriorityLevel: a, MatchingPrecedence: 1000, DistinguisherMethod: <none>}
  patches:
  - patch: {status: {conditions: [{type: A}, {type: A}, {}]}}
    refused:
    - 'status.conditions[1].type: Duplicate value: "A"'
    - 'status.conditions[2].type: Required value'
  - patch: {spec: {matchingPrecedence: 1}}
    refused:
    - 'spec.matchingPrecedence: Invalid value: 1: only the schema named ''exempt'' may have matchingPrecedence 1'
- resource: flowschemas.flowcontrol.apiserver.k8s.io
  sent: {spec: {matchingPrecedence: 10001, distinguisherMethod: {type: x}, rules: [{}]}}
  refused:
  - 'spec.distinguisherMethod.type: Unsupported value: {"type":"x"}: supported values: "ByNamespace", "ByUser"'
  - 'spec.matchingPrecedence: Invalid value: 10001: must not be greater than 10000'
  - 'spec.priorityLevelConfiguration.name: Required value: must reference a priority level'
  - 'spec.rules[0].subjects: Required value: subjects must contain at least one value'
  - 'spec.rules[0]: Required value: at least one of resourceRules and nonResourceRules has to be non-empty'
- resource: flowschemas.flowcontrol.apiserver.k8s.io
  sent: {spec: {matchingPrecedence: -1, priorityLevelConfiguration: {name: A}, rules: [{subjects: [{kind: x}, {kind: User,
              group: {}}, {kind: ServiceAccount, serviceAccount: {}}, {kind: Group, group: {}, user: {}}], resourceRules: [
            {}, {verbs: ['*', get], apiGroups: ['*', a], resources: ['*', a], namespaces: ['*', a]}, {verbs: [x], apiGroups: [
                a], resources: [a], namespaces: [A]}], nonResourceRules: [{}, {verbs: [get], nonResourceURLs: ['*',
                /a]}, {verbs: [get], nonResourceURLs: ['', a, /a b, //, /a*, /a/*, /]}]}]}}
  refused:
  - 'spec.matchingPrecedence: Invalid value: -1: must be a positive value'
  - 'spec.priorityLevelConfiguration.name: Invalid value: "A": a lowercase RFC 1123 subdomain'
  - 'spec.rules[0].nonResourceRules[0].nonResourceURLs: Required value: nonResourceURLs must contain at least one value'
  - 'spec.rules[0].nonResourceRules[0].verbs: Required value: verbs must contain at least one value'
  - 'spec.rules[0].nonResourceRules[1].nonResourceURLs: Invalid value: ["*","/a"]: if ''*'' is present, must not specify other non-resource URLs'
  - 'spec.rules[0].nonResourceRules[2].nonResourceURLs[0]: Invalid value: "": must not be empty'
  - 'spec.rules[0].nonResourceRules[2].nonResourceURLs[1]: Invalid value: "a": must start with slash'
  - 'spec.rules[0].nonResourceRules[2].nonResourceURLs[2]: Invalid value: "/a b": must not contain white-space'
  - 'spec.rules[0].nonResourceRules[2].nonResourceURLs[3]: Invalid value: "//": must not contain double slash'
  - 'spec.rules[0].nonResourceRules[2].nonResourceURLs[4]: Invalid value: "/a*": wildcard can only do suffix matching'
  - 'spec.rules[0].resourceRules[0].apiGroups: Required value: resource rules must supply at least one api group'
  - 'spec.rules[0].resourceRules[0].namespaces: Required value: resource rules that are not cluster scoped must supply at least one namespace'
  - 'spec.rules[0].resourceRules[0].resources: Required value: resource rules must supply at least one resource'
  - 'spec.rules[0].resourceRules[0].verbs: Required value: verbs must contain at least one value'
  - 'spec.rules[0].resourceRules[1].apiGroups: Invalid value: ["*","a"]: if ''*'' is present, must not specify other api groups'
  - 'spec.rules[0].resourceRules[1].namespaces: Invalid value: ["*","a"]: if ''*'' is present, must not specify other namespaces'
  - 'spec.rules[0].resourceRules[1].resources: Invalid value: ["*","a"]: if ''*'' is present, must not specify other resources'
  - 'spec.rules[0].resourceRules[1].verbs: Invalid value: ["*","get"]: if ''*'' is present, must not specify other verbs'
  - 'spec.rules[0].resourceRules[2].namespaces[0]: Invalid value: "A": each member of this list must be ''*'' or a DNS-1123 label; a lowercase RFC 1123 label'
  - 'spec.rules[0].resourceRules[2].verbs: Unsupported value: ["x"]: supported values: "create", "delete", "deletecollection", "get", "list", "patch", "proxy", "update", "watch"'
  - 'spec.rules[0].subjects[0].kind: Unsupported value: "x": supported values: "Group", "ServiceAccount", "User"'
  - 'spec.rules[0].subjects[1].group: Forbidden: group is forbidden when subject kind is not ''Group'''
  - 'spec.rules[0].subjects[1].user: Required value: user is required when subject kind is ''User'''
  - 'spec.rules[0].subjects[2].serviceAccount.name: Required value'
  - 'spec.rules[0].subjects[2].serviceAccount.namespace: Required value: must specify namespace for service account'
  - 'spec.rules[0].subjects[3].group.name: Required value'
  - 'spec.rules[0].subjects[3].user: Forbidden: user is forbidden when subject kind is not ''User'''
- resource: prioritylevelconfigurations.flowcontrol.apiserver.k8s.io
  sent: {spec: {type: Limited, limited: {limitResponse: {type: Queue, queuing: {}}}}}
  filled: {spec: {type: Limited, limited: {nominalConcurrencyShares: 30, limitResponse: {type: Queue, queuing: {queues: 64,
            handSize: 8, queueLengthLimit: 50}}, lendablePercent: 0}}}
  row: {Type: Limited, NominalConcurrencyShares: 30, Queues: 64, HandSize: 8, QueueLengthLimit: 50}
  patches:
  - patch: {spec: {limited: {limitResponse: {type: Reject}}}}
    refused:
    - 'spec.limited.limitResponse.queuing: Forbidden: must be nil if limited.limitResponse.type is not Limited'
  - patch: {spec: {limited: {limitResponse: {queuing: null}}}}
    refused:
    - 'spec.limited.limitResponse.queuing: Required value: must not be empty if limited.limitResponse.type is Limited'
  - patch: {spec: {limited: {limitResponse: {queuing: {handSize: 65}}}}}
    refused:
    - 'spec.limited.limitResponse.queuing.handSize: Invalid value: 65: should not be greater than queues (64)'
  - patch: {spec: {limited: {limitResponse: {queuing: {handSize: 20}}}}}
    refused:
    - 'spec.limited.limitResponse.queuing.handSize: Invalid value: 20: required entropy bits of deckSize 64 and handSize 20 should not be greater than 60'
  - patch: {spec: {limited: {limitResponse: {queuing: {handSize: -1, queues: -1, queueLengthLimit: -1}}}}}
    refused:
    - 'spec.limited.limitResponse.queuing.handSize: Invalid value: -1: must be positive'
    - 'spec.limited.limitResponse.queuing.queueLengthLimit: Invalid value: -1: must be positive'
    - 'spec.limited.limitResponse.queuing.queues: Invalid value: -1: must be positive'
- resource: prioritylevelconfigurations.flowcontrol.apiserver.k8s.io
  sent: {spec: {type: Limited, limited: {limitResponse: {type: Reject}}}}
  filled: {spec: {type: Limited, limited: {nominalConcurrencyShares: 30, limitResponse: {type: Reject}, lendablePercent: 0}}}
  row: {Type: Limited, NominalConcurrencyShares: 30, Queues: <none>, HandSize: <none>, QueueLengthLimit: <none>}
- resource: prioritylevelconfigurations.flowcontrol.apiserver.k8s.io
  sent: {spec: {}}
  refused:
  - 'spec.type: Unsupported value: "": supported values: "Exempt", "Limited"'
- resource: prioritylevelconfigurations.flowcontrol.apiserver.k8s.io
  sent: {spec: {type: Limited, exempt: {}}}
  refused:
  - 'spec.exempt: Forbidden: must be nil if the type is Limited'
  - 'spec.limited: Required value: must not be empty when type is Limited'
- resource: prioritylevelconfigurations.flowcontrol.apiserver.k8s.io
  sent: {spec: {type: Exempt, limited: {}, exempt: {lendablePercent: 101, nominalConcurrencyShares: -1}}}
  refused:
  - 'spec.exempt.lendablePercent: Invalid value: 101: must be between 0 and 100, inclusive'
  - 'spec.exempt.nominalConcurrencyShares: Invalid value: -1: must be a non-negative integer'
  - 'spec.limited: Forbidden: must be nil if the type is not Limited'
  - 'spec.type: Invalid value: "Exempt": must be ''Exempt'' if and only if `name` is ''exempt'''
- resource: prioritylevelconfigurations.flowcontrol.apiserver.k8s.io
  sent: {spec: {type: Limited, limited: {nominalConcurrencyShares: -1, lendablePercent: -1, borrowingLimitPercent: -1}}}
  refused:
  - 'spec.limited.borrowingLimitPercent: Invalid value: -1: if specified, must be a non-negative integer'
  - 'spec.limited.lendablePercent: Invalid value: -1: must be between 0 and 100, inclusive'
  - 'spec.limited.limitResponse.type: Unsupported value: "": supported values: "Queue", "Reject"'
  - 'spec.limited.nominalConcurrencyShares: Invalid value: -1: must be a non-negative integer'
- resource: horizontalpodautoscalers.autoscaling
  sent: {spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 3, behavior: {scaleDown: {
          tolerance: '0.1'}}}}
  filled: {spec: {scaleTargetRef: {kind: Deployment, name: web, apiVersion: apps/v1}, minReplicas: 1, maxReplicas: 3, metrics: [
        {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}}], behavior: {scaleUp: {
          stabilizationWindowSeconds: 0, selectPolicy: Max, policies: [{type: Pods, value: 4, periodSeconds: 15}, {
              type: Percent, value: 100, periodSeconds: 15}]}, scaleDown: {selectPolicy: Max, policies: [{type: Percent,
              value: 100, periodSeconds: 15}]}}}}
  row: {Reference: Deployment/web, Targets: 'cpu: <unknown>/80%', MinPods: '1', MaxPods: 3, Replicas: 0}
  patches:
  - patch: {spec: {minReplicas: 0}}
    refused:
    - 'spec.metrics: Forbidden: must specify at least one Object or External metric to support scaling to zero replicas'
    - 'spec.minReplicas: Invalid value: 0: must be greater than or equal to 1'
  - patch: {status: {currentReplicas: -1, desiredReplicas: -1}}
    refused:
    - 'status.currentReplicas: Invalid value: -1: must be greater than or equal to 0'
    - 'status.desiredReplicas: Invalid value: -1: must be greater than or equal to 0'
  - patch: {spec: {behavior: {scaleUp: {stabilizationWindowSeconds: 4000, selectPolicy: x, policies: [{type: x}, {type: Pods,
                value: 1, periodSeconds: 2000}]}}}}
    refused:
    - 'spec.behavior.scaleUp.policies[0].periodSeconds: Invalid value: 0: must be greater than zero'
    - 'spec.behavior.scaleUp.policies[0].type: Unsupported value: "x": supported values: "Percent", "Pods"'
    - 'spec.behavior.scaleUp.policies[0].value: Invalid value: 0: must be greater than zero'
    - 'spec.behavior.scaleUp.policies[1].periodSeconds: Invalid value: 2000: must be less than or equal to 1800'
    - 'spec.behavior.scaleUp.selectPolicy: Unsupported value: "x": supported values: "Disabled", "Max", "Min"'
    - 'spec.behavior.scaleUp.stabilizationWindowSeconds: Invalid value: 4000: must be less than or equal to 3600'
- resource: horizontalpodautoscalers.autoscaling
  sent: {spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 3, metrics: [{type: Pods,
          pods: {metric: {name: a}, target: {type: AverageValue, averageValue: 1k}}}, {type: External, external: {metric: {
              name: a}, target: {type: AverageValue, averageValue: 2}}}, {type: Resource, resource: {name: memory, target: {
              type: AverageValue, averageValue: 1Gi}}}]}}
  filled: {spec: {scaleTargetRef: {kind: Deployment, name: web, apiVersion: apps/v1}, minReplicas: 1, maxReplicas: 3, metrics: [
        {type: Pods, pods: {metric: {name: a}, target: {type: AverageValue, averageValue: 1k}}}, {type: External, external: {
            metric: {name: a}, target: {type: AverageValue, averageValue: '2'}}}, {type: Resource, resource: {name: memory,
            target: {type: AverageValue, averageValue: 1Gi}}}]}}
  row: {Reference: Deployment/web, Targets: '<unknown>/1k, <unknown>/2 (avg) + 1 more...', MinPods: '1', MaxPods: 3, Replicas: 0}
- resource: horizontalpodautoscalers.autoscaling
  sent: {spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 3, metrics: [{type: Object,
          object: {describedObject: {apiVersion: apps/v1, kind: Deployment, name: web}, metric: {name: a}, target: {
              type: Value, value: 1k}}}, {type: ContainerResource, containerResource: {name: cpu, container: a, target: {
              type: Utilization, averageUtilization: 5}}}]}}
  filled: {spec: {scaleTargetRef: {kind: Deployment, name: web, apiVersion: apps/v1}, minReplicas: 1, maxReplicas: 3, metrics: [
        {type: Object, object: {describedObject: {kind: Deployment, name: web, apiVersion: apps/v1}, target: {type: Value,
              value: 1k}, metric: {name: a}}}, {type: ContainerResource, containerResource: {name: cpu, target: {type: Utilization,
              averageUtilization: 5}, container: a}}]}}
  row: {Reference: Deployment/web, Targets: '<unknown>/1k, cpu: <unknown>/5%', MinPods: '1', MaxPods: 3, Replicas: 0}
- resource: horizontalpodautoscalers.autoscaling
  sent: {spec: {}}
  refused:
  - 'spec.maxReplicas: Invalid value: 0: must be greater than 0'
  - 'spec.maxReplicas: Invalid value: 0: must be greater than or equal to `minReplicas`'
  - 'spec.scaleTargetRef.apiVersion: Invalid value: "": apiVersion must specify API group'
  - 'spec.scaleTargetRef.kind: Required value'
  - 'spec.scaleTargetRef.name: Required value'
- resource: horizontalpodautoscalers.autoscaling
  sent: {spec: {scaleTargetRef: {kind: Deployment, name: web}, maxReplicas: 3}}
  refused:
  - 'spec.scaleTargetRef.apiVersion: Invalid value: "": apiVersion must specify API group'
- resource: horizontalpodautoscalers.autoscaling
  sent: {spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 3, metrics: [{}, {type: Pods},
        {type: Pods, pods: {}}, {type: Object, object: {}}, {type: External, external: {}}, {type: Resource, resource: {}},
        {type: ContainerResource, containerResource: {}}]}}
  refused:
  - 'spec.metrics[0].type: Required value: must specify a metric source type'
  - 'spec.metrics[0].type: Unsupported value: "": supported values: "ContainerResource", "External", "Object", "Pods", "Resource"'
  - 'spec.metrics[1].pods: Required value: must populate information for the given metric source'
  - 'spec.metrics[2].pods.metric.name: Required value: must specify a metric name'
  - 'spec.metrics[2].pods.target.averageValue: Required value: must specify a positive target averageValue'
  - 'spec.metrics[2].pods.target.type: Invalid value: "": must be either Utilization, Value, or AverageValue'
  - 'spec.metrics[2].pods.target.type: Required value: must specify a metric target type'
  - 'spec.metrics[3].object.describedObject.kind: Required value'
  - 'spec.metrics[3].object.describedObject.name: Required value'
  - 'spec.metrics[3].object.metric.name: Required value: must specify a metric name'
  - 'spec.metrics[3].object.target.averageValue: Required value: must set either a target value or averageValue'
  - 'spec.metrics[3].object.target.type: Invalid value: "": must be either Utilization, Value, or AverageValue'
  - 'spec.metrics[3].object.target.type: Required value: must specify a metric target type'
  - 'spec.metrics[4].external.metric.name: Required value: must specify a metric name'
  - 'spec.metrics[4].external.target.averageValue: Required value: must set either a target value for metric or a per-pod target'
  - 'spec.metrics[4].external.target.type: Invalid value: "": must be either Utilization, Value, or AverageValue'
  - 'spec.metrics[4].external.target.type: Required value: must specify a metric target type'
  - 'spec.metrics[5].resource.name: Required value: must specify a resource name'
  - 'spec.metrics[5].resource.target.averageUtilization: Required value: must set either a target raw value or a target utilization'
  - 'spec.metrics[5].resource.target.type: Invalid value: "": must be either Utilization, Value, or AverageValue'
  - 'spec.metrics[5].resource.target.type: Required value: must specify a metric target type'
  - 'spec.metrics[6].containerResource.container: Required value: must specify a container'
  - 'spec.metrics[6].containerResource.name: Required value: must specify a resource name'
  - 'spec.metrics[6].containerResource.target.averageUtilization: Required value: must set either a target raw value or a target utilization'
  - 'spec.metrics[6].containerResource.target.type: Invalid value: "": must be either Utilization, Value, or AverageValue'
  - 'spec.metrics[6].containerResource.target.type: Required value: must specify a metric target type'
- resource: horizontalpodautoscalers.autoscaling
  version: v1
  sent: {spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 3}}
  filled: {spec: {scaleTargetRef: {kind: Deployment, name: web, apiVersion: apps/v1}, minReplicas: 1, maxReplicas: 3, targetCPUUtilizationPercentage: 80}}
  row: {Reference: Deployment/web, Targets: 'cpu: <unknown>/80%', MinPods: '1', MaxPods: 3, Replicas: 0}
  patches:
  - patch: {spec: {targetCPUUtilizationPercentage: 0}}
    refused:
    - 'spec.metrics[0].resource.target.averageUtilization: Invalid value: 0: must be greater than 0'
- resource: horizontalpodautoscalers.autoscaling
  version: v1
  sent: {spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 3, targetCPUUtilizationPercentage: 50}}
  filled: {spec: {scaleTargetRef: {kind: Deployment, name: web, apiVersion: apps/v1}, minReplicas: 1, maxReplicas: 3, targetCPUUtilizationPercentage: 50}}
  row: {Reference: Deployment/web, Targets: 'cpu: <unknown>/50%', MinPods: '1', MaxPods: 3, Replicas: 0}
  patches:
  - patch: {spec: {minReplicas: 4}}
    refused:
    - 'spec.maxReplicas: Invalid value: 3: must be greater than or equal to `minReplicas`'
- resource: horizontalpodautoscalers.autoscaling
  version: v1
  sent: {spec: {scaleTargetRef: {kind: Deployment, name: web}, maxReplicas: 3}}
  refused:
  - 'spec.scaleTargetRef.apiVersion: Invalid value: "": apiVersion must specify API group'
- resource: ingresses.networking.k8s.io
  sent: {spec: {ingressClassName: a, tls: [{hosts: [a.b]}], rules: [{host: '*.a.b', http: {paths: [{path: /, pathType: Prefix,
                backend: {service: {name: a, port: {number: 80}}}}]}}, {host: b}, {host: c}, {host: d}]}}
  row: {Class: a, Hosts: '*.a.b,b,c + 1 more...', Address: '', Ports: '80, 443'}
  patches:
  - patch: {status: {loadBalancer: {ingress: [{ip: x}, {hostname: 1.2.3.4}]}}}
    refused:
    - 'status.loadBalancer.ingress[0].ip: Invalid value: "x": must be a valid IP address, (e.g. 10.9.8.7 or 2001:db8::ffff)'
    - 'status.loadBalancer.ingress[1].hostname: Invalid value: "1.2.3.4": must be a DNS name, not an IP address'
- resource: ingresses.networking.k8s.io
  sent: {metadata: {annotations: {kubernetes.io/ingress.class: a}}, spec: {defaultBackend: {service: {name: a, port: {number: 80}}}}}
  warnings:
  - 'annotation "kubernetes.io/ingress.class" is deprecated, please use ''spec.ingressClassName'' instead'
  row: {Class: <none>, Hosts: '*', Address: '', Ports: '80'}
- resource: ingresses.networking.k8s.io
  sent: {metadata: {annotations: {kubernetes.io/ingress.class: a}}, spec: {ingressClassName: b, defaultBackend: {service: {
          name: a, port: {number: 80}}}}}
  refused:
  - 'annotations.kubernetes.io/ingress.class: Invalid value: "a": must match `ingressClassName` when both are specified'
- resource: ingresses.networking.k8s.io
  sent: {spec: {}}
  refused:
  - 'spec: Invalid value: null: either `defaultBackend` or `rules` must be specified'
- resource: ingresses.networking.k8s.io
  sent: {spec: {tls: [{hosts: [A, a.*], secretName: A}], rules: [{host: 1.2.3.4, http: {}}, {http: {paths: [{}, {pathType: x},
              {pathType: Exact, path: a//b/.., backend: {service: {}}}, {pathType: ImplementationSpecific, backend: {
                  resource: {}}}, {pathType: Prefix, path: /, backend: {service: {name: a, port: {name: a, number: 1}}}}]}}]}}
  refused:
  - 'spec.rules[0].host: Invalid value: "1.2.3.4": must be a DNS name, not an IP address'
  - 'spec.rules[0].http.paths: Required value'
  - 'spec.rules[1].http.paths[0].pathType: Required value: pathType must be specified'
  - 'spec.rules[1].http.paths[1].backend: Invalid value: "": resource or service backend is required'
  - 'spec.rules[1].http.paths[1].pathType: Unsupported value: "x": supported values: "Exact", "ImplementationSpecific", "Prefix"'
  - 'spec.rules[1].http.paths[2].backend.service.name: Required value'
  - 'spec.rules[1].http.paths[2].backend: Required value: port name or number is required'
  - 'spec.rules[1].http.paths[2].path: Invalid value: "a//b/..": cannot end with ''/..'''
  - 'spec.rules[1].http.paths[2].path: Invalid value: "a//b/..": must be an absolute path'
  - 'spec.rules[1].http.paths[2].path: Invalid value: "a//b/..": must not contain ''//'''
  - 'spec.rules[1].http.paths[3].backend.resource.kind: Required value'
  - 'spec.rules[1].http.paths[3].backend.resource.name: Required value'
  - 'spec.rules[1].http.paths[4].backend: Invalid value: "": cannot set both port name & port number'
  - 'spec.tls[0].hosts[0]: Invalid value: "A": a lowercase RFC 1123 subdomain'
  - 'spec.tls[0].hosts[1]: Invalid value: "a.*": a wildcard DNS-1123 subdomain must start with ''*.'', followed by a valid DNS subdomain, which'
  - 'spec.tls[0].secretName: Invalid value: "A": a lowercase RFC 1123 subdomain'
- resource: ingressclasses.networking.k8s.io
  sent: {spec: {controller: a.b/c, parameters: {apiGroup: a.b, kind: K, name: x}}}
  filled: {spec: {controller: a.b/c, parameters: {apiGroup: a.b, kind: K, name: x, scope: Cluster}}}
  row: {Controller: a.b/c, Parameters: K.a.b/x}
  patches:
  - patch: {spec: {controller: a.b/d}}
    refused:
    - 'spec.controller: Invalid value: "a.b/d": field is immutable'
  - patch: {spec: {parameters: {scope: Namespace}}}
    refused:
    - 'spec.parameters.namespace: Required value: `parameters.scope` is set to ''Namespace'''
  - patch: {spec: {parameters: {namespace: a}}}
    refused:
    - 'spec.parameters.namespace: Forbidden: `parameters.scope` is set to ''Cluster'''
- resource: ingressclasses.networking.k8s.io
  sent: {spec: {controller: a, parameters: {scope: x}}}
  refused:
  - 'spec.controller: Invalid value: "a": must be a domain-prefixed path (such as "acme.io/foo")'
  - 'spec.parameters.kind: Required value'
  - 'spec.parameters.name: Required value'
  - 'spec.parameters.scope: Unsupported value: "x": supported values: "Cluster", "Namespace"'
- resource: ingressclasses.networking.k8s.io
  sent: {spec: {}}
  refused:
  - 'spec.controller: Required value'
- resource: networkpolicies.networking.k8s.io
  sent: {spec: {podSelector: {matchLabels: {a: b}}, egress: [{ports: [{port: 53}], to: [{ipBlock: {cidr: 10.0.0.1/8}}]}],
      ingress: [{}]}}
  warnings:
  - 'spec.egress[0].to[0].ipBlock.cidr: CIDR value "10.0.0.1/8" is ambiguous in this context (should be "10.0.0.0/8" or "10.0.0.1/32"?)'
  filled: {spec: {podSelector: {matchLabels: {a: b}}, ingress: [{}], egress: [{ports: [{protocol: TCP, port: 53}], to: [{ipBlock: {
                cidr: 10.0.0.1/8}}]}], policyTypes: [Ingress, Egress]}}
  row: {Pod-Selector: a=b}
- resource: networkpolicies.networking.k8s.io
  sent: {spec: {}}
  filled: {spec: {podSelector: {}, policyTypes: [Ingress]}}
  row: {Pod-Selector: <none>}
- resource: networkpolicies.networking.k8s.io
  sent: {spec: {policyTypes: [x], ingress: [{ports: [{protocol: x, port: 0}, {port: a, endPort: 3}, {port: 5, endPort: 3},
            {endPort: 3}], from: [{}, {podSelector: {}, ipBlock: {}}, {ipBlock: {cidr: 10.0.0.0/16, except: [11.0.0.0/24,
                  x]}}]}]}}
  refused:
  - 'spec.ingress[0].from[0]: Required value: must specify a peer'
  - 'spec.ingress[0].from[1].ipBlock.cidr: Required value'
  - 'spec.ingress[0].from[1]: Forbidden: may not specify both ipBlock and another peer'
  - 'spec.ingress[0].from[2].ipBlock.except[0]: Invalid value: "11.0.0.0/24": must be a strict subset of `cidr`'
  - 'spec.ingress[0].from[2].ipBlock.except[1]: Invalid value: "x": must be a valid CIDR value, (e.g. 10.9.8.0/24 or 2001:db8::/64)'
  - 'spec.ingress[0].ports[0].port: Invalid value: 0: must be between 1 and 65535, inclusive'
  - 'spec.ingress[0].ports[0].protocol: Unsupported value: "x": supported values: "TCP", "UDP", "SCTP"'
  - 'spec.ingress[0].ports[1].endPort: Invalid value: 3: may not be specified when `port` is non-numeric'
  - 'spec.ingress[0].ports[2].endPort: Invalid value: 5: must be greater than or equal to `port`'
  - 'spec.ingress[0].ports[3].endPort: Invalid value: 3: may not be specified when `port` is not specified'
  - 'spec.policyTypes[0]: Unsupported value: "x": supported values: "Ingress", "Egress"'
- resource: ipaddresses.networking.k8s.io
  sent: {metadata: {name: 192.0.2.7}, spec: {parentRef: {group: a.b, resource: things, name: x}}}
  row: {ParentRef: things.a.b/x}
  patches:
  - patch: {spec: {parentRef: {name: z}}}
    refused:
    - 'spec.parentRef: Invalid value: {"group":"a.b","resource":"things","name":"z"}: field is immutable'
- resource: ipaddresses.networking.k8s.io
  sent: {spec: {}}
  refused:
  - 'metadata.name: Invalid value: "sample": must be a valid IP address, (e.g. 10.9.8.7 or 2001:db8::ffff)'
  - 'spec.parentRef: Required value'
- resource: ipaddresses.networking.k8s.io
  sent: {metadata: {name: '::ffff:1.2.3.4'}, spec: {parentRef: {resource: a, name: a}}}
  refused:
  - 'metadata.name: Invalid value: "::ffff:1.2.3.4": must not be an IPv4-mapped IPv6 address'
- resource: servicecidrs.networking.k8s.io
  sent: {spec: {cidrs: [192.0.2.0/28]}}
  row: {CIDRs: 192.0.2.0/28}
  patches:
  - patch: {spec: {cidrs: [192.0.2.0/27]}}
    refused:
    - 'spec.cidrs[0]: Invalid value: "192.0.2.0/27": field is immutable'
  - patch: {spec: {cidrs: [192.0.2.0/28, 192.0.3.0/28]}}
    refused:
    - 'spec.cidrs: Invalid value: ["192.0.2.0/28","192.0.3.0/28"]: may specify no more than one IP for each IP family, i.e 192.168.0.0/24 and 2001:db8::/64'
- resource: servicecidrs.networking.k8s.io
  sent: {spec: {}}
  refused:
  - 'spec.cidrs: Required value: at least one CIDR required'
- resource: servicecidrs.networking.k8s.io
  sent: {spec: {cidrs: [x, 10.0.0.1/8]}}
  refused:
  - 'spec.cidrs[0]: Invalid value: "x": must be a valid CIDR value, (e.g. 10.9.8.0/24 or 2001:db8::/64)'
  - 'spec.cidrs[1]: Invalid value: "10.0.0.1/8": must not have bits set beyond the prefix length'
- resource: poddisruptionbudgets.policy
  sent: {spec: {minAvailable: 50%, selector: {}}}
  row: {Min Available: 50%, Max Unavailable: N/A}
  patches:
  - patch: {spec: {minAvailable: 101%, unhealthyPodEvictionPolicy: x}}
    refused:
    - 'spec.minAvailable: Invalid value: "101%": must not be greater than 100%'
    - 'spec.unhealthyPodEvictionPolicy: Unsupported value: "x": supported values: "AlwaysAllow", "IfHealthyBudget"'
  - patch: {status: {currentHealthy: -1, conditions: [{type: A}]}}
    refused:
    - 'status.conditions[0].lastTransitionTime: Required value'
    - 'status.conditions[0].reason: Required value'
    - 'status.conditions[0].status: Unsupported value: "": supported values: "False", "True", "Unknown"'
    - 'status.currentHealthy: Invalid value: -1: must be greater than or equal to 0'
- resource: poddisruptionbudgets.policy
  sent: {spec: {}}
  row: {Min Available: N/A, Max Unavailable: N/A}
- resource: poddisruptionbudgets.policy
  sent: {spec: {minAvailable: 1, maxUnavailable: -1}}
  refused:
  - 'spec.maxUnavailable: Invalid value: -1: must be greater than or equal to 0'
  - 'spec: Invalid value: {"minAvailable":1,"maxUnavailable":-1}: minAvailable and maxUnavailable cannot be both set'
- resource: runtimeclasses.node.k8s.io
  sent: {handler: a, overhead: {podFixed: {cpu: 0.1}}, scheduling: {tolerations: [{key: a}]}}
  filled: {overhead: {podFixed: {cpu: 100m}}}
  row: {Handler: a}
  patches:
  - patch: {handler: b}
    refused:
    - 'handler: Invalid value: "b": field is immutable'
- resource: runtimeclasses.node.k8s.io
  sent: {overhead: {podFixed: {cpu: -1}}, scheduling: {nodeSelector: {a: '-'}, tolerations: [{key: a}, {key: a}]}}
  refused:
  - 'handler: Invalid value: "": a lowercase RFC 1123 label'
  - 'overhead.limits[cpu]: Invalid value: "-1": must be greater than or equal to 0'
  - 'scheduling.nodeSelector: Invalid value: "-": a valid label must be an empty string or consist of alphanumeric characters, ''-'', ''_'' or ''.'', and must start and end with an alphanumeric character (e.g. ''MyValue'',  or ''my_value'',  or ''12345'', regex used for validation is ''(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?'')'
  - 'scheduling.tolerations[1]: Duplicate value: {"key":"a"}'
- resource: endpointslices.discovery.k8s.io
  sent: {addressType: IPv4, ports: [{port: 80}, {name: b}], endpoints: [{addresses: [10.0.0.1, 10.0.0.2, 10.0.0.3, 10.0.0.4],
        deprecatedTopology: {a: b}}]}
  filled: {endpoints: [{addresses: [10.0.0.1, 10.0.0.2, 10.0.0.3, 10.0.0.4], conditions: {}}], ports: [{name: '', protocol: TCP,
        port: 80}, {name: b, protocol: TCP}]}
  row: {AddressType: IPv4, Ports: '80,b', Endpoints: '10.0.0.1,10.0.0.2,10.0.0.3 + 1 more...'}
  patches:
  - patch: {addressType: IPv6}
    refused:
    - 'addressType: Invalid value: "IPv6": field is immutable'
- resource: endpointslices.discovery.k8s.io
  sent: {addressType: FQDN, endpoints: [{addresses: [a.b]}]}
  warnings:
  - 'spec.addressType: FQDN endpoints are deprecated'
  filled: {endpoints: [{addresses: [a.b], conditions: {}}]}
  row: {AddressType: FQDN, Ports: <unset>, Endpoints: a.b}
- resource: endpointslices.discovery.k8s.io
  sent: {addressType: IPv4}
  row: {AddressType: IPv4, Ports: <unset>, Endpoints: <unset>}
- resource: endpointslices.discovery.k8s.io
  sent: {}
  refused:
  - 'addressType: Required value'
- resource: endpointslices.discovery.k8s.io
  sent: {addressType: IPv4, ports: [{protocol: x}, {}], endpoints: [{}, {addresses: [x, 127.0.0.1], hostname: A, hints: {
          forZones: [{name: a}, {name: a}]}}]}
  refused:
  - 'endpoints[0].addresses: Required value: must contain at least 1 address'
  - 'endpoints[1].addresses[0]: Invalid value: "x": must be a valid IP address, (e.g. 10.9.8.7 or 2001:db8::ffff)'
  - 'endpoints[1].addresses[1]: Invalid value: "127.0.0.1": may not be in the loopback range (127.0.0.0/8, ::1/128)'
  - 'endpoints[1].hints.forZones[1].name: Duplicate value: "a"'
  - 'endpoints[1].hostname: Invalid value: "A": a lowercase RFC 1123 label'
  - 'ports[0].protocol: Unsupported value: "x": supported values: "SCTP", "TCP", "UDP"'
  - 'ports[1].name: Duplicate value: ""'
- resource: endpointslices.discovery.k8s.io
  sent: {addressType: IPv4, endpoints: [{addresses: ['::ffff:1.2.3.4']}]}
  warnings:
  - 'endpoints[0].addresses[0]: non-standard IP address "::ffff:1.2.3.4" will be considered invalid in a future Kubernetes
    release: use "1.2.3.4"'
- resource: endpointslices.discovery.k8s.io
  sent: {addressType: IPv6, endpoints: [{addresses: ['::ffff:1.2.3.4', '2001:0db8::1']}]}
  refused:
  - 'endpoints[0].addresses[0]: Invalid value: "::ffff:1.2.3.4": must not be an IPv4-mapped IPv6 address'
  - 'endpoints[0].addresses[1]: Invalid value: "2001:0db8::1": must be in canonical form ("2001:db8::1")'
- resource: storageclasses.storage.k8s.io
  sent: {provisioner: a.b/c, parameters: {a: b}}
  filled: {reclaimPolicy: Delete, volumeBindingMode: Immediate}
  row: {Provisioner: a.b/c, ReclaimPolicy: Delete, VolumeBindingMode: Immediate, AllowVolumeExpansion: false}
  patches:
  - patch: {provisioner: x, parameters: {a: c}, reclaimPolicy: Retain, volumeBindingMode: WaitForFirstConsumer}
    refused:
    - 'parameters: Forbidden: updates to parameters are forbidden.'
    - 'provisioner: Forbidden: updates to provisioner are forbidden.'
    - 'reclaimPolicy: Forbidden: updates to reclaimPolicy are forbidden.'
    - 'volumeBindingMode: Invalid value: "WaitForFirstConsumer": field is immutable'
- resource: storageclasses.storage.k8s.io
  sent: {reclaimPolicy: Recycle, volumeBindingMode: x, parameters: {? '' : a}, allowedTopologies: [{matchLabelExpressions: [
          {key: a}]}, {matchLabelExpressions: [{key: a}]}]}
  refused:
  - 'allowedTopologies[0].matchLabelExpressions[0].values: Required value'
  - 'allowedTopologies[1].matchLabelExpressions: Duplicate value: ""'
  - 'allowedTopologies[1].matchLabelExpressions[0].values: Required value'
  - 'parameters: Invalid value: "": field can not be empty.'
  - 'provisioner: Required value'
  - 'reclaimPolicy: Unsupported value: "Recycle": supported values: "Delete", "Retain"'
  - 'volumeBindingMode: Unsupported value: "x": supported values: "Immediate", "WaitForFirstConsumer"'
- resource: volumeattributesclasses.storage.k8s.io
  sent: {driverName: a.b, parameters: {a: b}}
  row: {DriverName: a.b}
  patches:
  - patch: {driverName: c, parameters: {a: c}}
    refused:
    - 'driverName: Forbidden: updates to driverName are forbidden.'
    - 'parameters: Forbidden: updates to parameters are forbidden.'
- resource: volumeattributesclasses.storage.k8s.io
  sent: {}
  refused:
  - 'driverName: Required value'
  - 'parameters: Required value: must contain at least one key/value pair'
- resource: csidrivers.storage.k8s.io
  sent: {spec: {tokenRequests: [{audience: a}]}}
  filled: {spec: {attachRequired: true, podInfoOnMount: false, volumeLifecycleModes: [Persistent], storageCapacity: false, fsGroupPolicy: ReadWriteOnceWithFSType,
      tokenRequests: [{audience: a}], requiresRepublish: false, seLinuxMount: false}}
  row: {AttachRequired: true, PodInfoOnMount: false, StorageCapacity: false, TokenRequests: a, RequiresRepublish: false,
    Modes: Persistent}
  patches:
  - patch: {spec: {attachRequired: false, volumeLifecycleModes: [Ephemeral]}}
    refused:
    - 'spec.attachedRequired: Invalid value: false: field is immutable'
    - 'spec.volumeLifecycleModes: Invalid value: ["Ephemeral"]: field is immutable'
- resource: csidrivers.storage.k8s.io
  sent: {spec: {fsGroupPolicy: x, volumeLifecycleModes: [x], tokenRequests: [{audience: a, expirationSeconds: 1}, {audience: a}],
      nodeAllocatableUpdatePeriodSeconds: 1}}
  refused:
  - 'spec.fsGroupPolicy: Unsupported value: "x": supported values: "File", "None", "ReadWriteOnceWithFSType"'
  - 'spec.tokenRequests[0].expirationSeconds: Invalid value: 1: may not specify a duration less than 10 minutes'
  - 'spec.tokenRequests[1].audience: Duplicate value: "a"'
  - 'spec.volumeLifecycleModes: Unsupported value: "x": supported values: "Persistent", "Ephemeral"'
- resource: csinodes.storage.k8s.io
  sent: {spec: {drivers: [{name: a, nodeID: b}]}}
  filled: {spec: {drivers: [{name: a, nodeID: b, topologyKeys: null}]}}
  row: {Drivers: 1}
  patches:
  - patch: {spec: {drivers: [{name: a, nodeID: c}]}}
    refused:
    - 'spec.drivers: Invalid value: {"name":"a","nodeID":"c","topologyKeys":null}: field is immutable'
- resource: csinodes.storage.k8s.io
  sent: {spec: {}}
  row: {Drivers: 0}
- resource: csinodes.storage.k8s.io
  sent: {spec: {drivers: [{name: a, topologyKeys: [a, a], allocatable: {count: -1}}, {name: a, nodeID: b}]}}
  refused:
  - 'spec.drivers[0].allocatable.count: Invalid value: -1: must be greater than or equal to 0'
  - 'spec.drivers[0].nodeID: Required value'
  - 'spec.drivers[0]: Duplicate value: "a"'
  - 'spec.drivers[1].name: Duplicate value: "a"'
- resource: csistoragecapacities.storage.k8s.io
  sent: {storageClassName: a, capacity: 1024Mi}
  filled: {capacity: 1Gi}
  patches:
  - patch: {storageClassName: b, nodeTopology: {}}
    refused:
    - 'nodeTopology: Invalid value: {}: field is immutable'
    - 'storageClassName: Invalid value: "b": field is immutable'
- resource: csistoragecapacities.storage.k8s.io
  sent: {capacity: -1}
  refused:
  - 'capacity: Invalid value: "-1": must be greater than or equal to 0'
  - 'storageClassName: Invalid value: "": a lowercase RFC 1123 subdomain'
- resource: volumeattachments.storage.k8s.io
  sent: {spec: {attacher: a, nodeName: b, source: {persistentVolumeName: c}}}
  row: {Attacher: a, PV: c, Node: b, Attached: false}
  patches:
  - patch: {spec: {nodeName: c}}
    refused:
    - 'spec: Invalid value: {"attacher":"a","source":{"persistentVolumeName":"c"},"nodeName":"c"}: field is immutable'
- resource: volumeattachments.storage.k8s.io
  sent: {spec: {}}
  refused:
  - 'spec.attacher: Invalid value: "": a lowercase RFC 1123 subdomain'
  - 'spec.attacher: Required value'
  - 'spec.nodeName: Invalid value: "": a lowercase RFC 1123 subdomain'
  - 'spec.source: Required value: must specify exactly one of inlineVolumeSpec and persistentVolumeName'
