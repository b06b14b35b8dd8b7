# What Kubernetes 1.34 answers to each object. A message is cut where it starts to spell out a syntax.
# Where Kubernetes prints a Go value or a long explanation, ours stands in its place.
- resource: deviceclasses.resource.k8s.io
  sent:
    spec:
      selectors:
      - cel: {expression: device.driver == 'a'}
      extendedResourceName: a.io/b
  filled:
    spec:
      selectors:
      - cel: {expression: device.driver == 'a'}
  row: {Name: sample}
- resource: deviceclasses.resource.k8s.io
  sent:
    spec:
      selectors:
      - {}
      config:
      - {}
      - opaque:
          driver: a_b
          parameters: [1]
      - opaque: {}
  refused:
  - 'spec.config[0].opaque: Required value'
  - 'spec.config[1].opaque.driver: Invalid value: "a_b": a lowercase RFC 1123 subdomain'
  - 'spec.config[1].opaque.parameters: Invalid value: "<value omitted>": must be a valid JSON object'
  - 'spec.config[2].opaque.driver: Invalid value: "": a lowercase RFC 1123 subdomain'
  - 'spec.config[2].opaque.driver: Required value'
  - 'spec.config[2].opaque.parameters: Required value'
  - 'spec.selectors[0].cel: Required value'
- resource: resourceclaims.resource.k8s.io
  sent:
    spec:
      devices:
        requests:
        - name: a
          exactly:
            deviceClassName: gpu
            tolerations:
            - {key: a}
        - name: b
          firstAvailable:
          - {name: c, deviceClassName: gpu, allocationMode: All}
        constraints:
        - requests: [b/c]
          matchAttribute: a.io/b
  filled:
    spec:
      devices:
        requests:
        - name: a
          exactly:
            deviceClassName: gpu
            allocationMode: ExactCount
            count: 1
            tolerations:
            - {key: a, operator: Equal}
        - name: b
          firstAvailable:
          - {name: c, deviceClassName: gpu, allocationMode: All}
        constraints:
        - requests: [b/c]
          matchAttribute: a.io/b
  row: {Name: sample, State: pending}
  patches:
  - patch:
      spec:
        devices:
          requests:
          - name: a
            exactly: {deviceClassName: x}
          constraints: null
    refused:
    - 'spec: Invalid value: {"devices":{"requests":[{"name":"a","exactly":{"deviceClassName":"x","allocationMode":"ExactCount","count":1}}]}}: field is immutable'
  - patch:
      status:
        reservedFor:
        - {}
        - {}
        devices:
        - {driver: a.io, pool: p, device: d}
    refused:
    - 'status.devices[0]: Invalid value: {"device":"d","driver":"a.io","pool":"p"}: must be an allocated device in the claim'
    - 'status.reservedFor: Forbidden: may not be specified when `allocated` is not set'
    - 'status.reservedFor[0].name: Required value'
    - 'status.reservedFor[0].resource: Required value'
    - 'status.reservedFor[0].uid: Required value'
    - 'status.reservedFor[1].name: Required value'
    - 'status.reservedFor[1].resource: Required value'
    - 'status.reservedFor[1].uid: Duplicate value: ""'
    - 'status.reservedFor[1].uid: Required value'
  - patch:
      status:
        allocation:
          devices:
            results:
            - {request: z, driver: a.io, pool: '', device: D}
            config:
            - {}
    refused:
    - 'status.allocation.devices.config[0].opaque: Required value'
    - 'status.allocation.devices.config[0].source: Required value'
    - 'status.allocation.devices.results[0].device: Invalid value: "D": a lowercase RFC 1123 label'
    - 'status.allocation.devices.results[0].pool: Required value'
    - 'status.allocation.devices.results[0].request: Invalid value: "z": must be the name of a request in the claim or the name of a request and a subrequest separated by ''/'''
- resource: resourceclaims.resource.k8s.io
  sent:
    spec:
      devices:
        requests:
        - {name: a}
        - name: a
          exactly: {count: -1}
        - name: b
          exactly: {deviceClassName: x, allocationMode: All, count: 2}
        - name: c
          exactly: {deviceClassName: x, allocationMode: Some}
        - name: d
          exactly: {deviceClassName: x}
          firstAvailable:
          - {name: e, deviceClassName: x}
        constraints:
        - {}
        - requests: [z, a, a]
          matchAttribute: b
        - {matchAttribute: a.io/1}
        config:
        - requests: [a/b]
  refused:
  - 'spec.devices.config[0].opaque: Required value'
  - 'spec.devices.config[0].requests[0]: Invalid value: "a/b": must be the name of a request in the claim or the name of a request and a subrequest separated by ''/'''
  - 'spec.devices.constraints[0].matchAttribute: Required value'
  - 'spec.devices.constraints[1].matchAttribute: Invalid value: "b": must include a domain'
  - 'spec.devices.constraints[1].requests[0]: Invalid value: "z": must be the name of a request in the claim or the name of a request and a subrequest separated by ''/'''
  - 'spec.devices.constraints[1].requests[2]: Duplicate value: "a"'
  - 'spec.devices.constraints[2].matchAttribute: Invalid value: "1": a valid C identifier must start with alphabetic character or ''_'', followed by a string of alphanumeric characters or ''_'' (e.g. ''my_name'',  or ''MY_NAME'',  or ''MyName'', regex used for validation is ''[A-Za-z_][A-Za-z0-9_]*'')'
  - 'spec.devices.requests[0]: Required value: exactly one of `exactly` or `firstAvailable` is required'
  - 'spec.devices.requests[1].exactly.count: Invalid value: -1: must be greater than zero'
  - 'spec.devices.requests[1].exactly.deviceClassName: Required value'
  - 'spec.devices.requests[1].name: Duplicate value: "a"'
  - 'spec.devices.requests[2].exactly.count: Invalid value: 2: must not be specified when allocationMode is ''All'''
  - 'spec.devices.requests[3].exactly.allocationMode: Unsupported value: "Some": supported values: "All", "ExactCount"'
  - 'spec.devices.requests[4]: Invalid value: null: exactly one of `exactly` or `firstAvailable` is required, but multiple fields are set'
- resource: resourceclaims.resource.k8s.io
  sent:
    spec:
      devices:
        requests: [{name: a/b, exactly: {deviceClassName: x}}]
        constraints: [{requests: [a/b], matchAttribute: a.io/b}]
  refused:
  - 'spec.devices.constraints[0].requests[0]: Invalid value: "a/b": must be the name of a request in the claim or the name of a request and a subrequest separated by ''/'''
  - 'spec.devices.requests[0].name: Invalid value: "a/b": a lowercase RFC 1123 label'
- resource: resourceclaimtemplates.resource.k8s.io
  sent:
    spec:
      spec:
        devices:
          requests:
          - name: a
            exactly: {deviceClassName: gpu}
  filled:
    spec:
      metadata: {}
      spec:
        devices:
          requests:
          - name: a
            exactly: {deviceClassName: gpu, allocationMode: ExactCount, count: 1}
  row: {Name: sample}
  patches:
  - patch:
      spec:
        spec: {devices: null}
    refused:
    - 'spec: Invalid value: {"metadata":{},"spec":{"devices":{}}}: field is immutable'
- resource: resourceslices.resource.k8s.io
  sent:
    spec:
      driver: a.io
      pool: {name: a/b, resourceSliceCount: 1}
      nodeName: one
      devices:
      - name: d
        taints:
        - {key: a, effect: NoSchedule}
        attributes:
          big: {bool: false}
          v: {version: 1.0.0}
        capacity:
          memory: {value: 1Gi}
  filled:
    spec:
      driver: a.io
      pool: {name: a/b, generation: 0, resourceSliceCount: 1}
      nodeName: one
      devices:
      - name: d
        attributes:
          big: {bool: false}
          v: {version: 1.0.0}
        capacity:
          memory: {value: 1Gi}
  row: {Name: sample, Node: one, Driver: a.io, Pool: a/b}
  patches:
  - patch:
      spec:
        driver: b.io
        nodeName: two
        pool: {name: c}
    refused:
    - 'spec.driver: Invalid value: "b.io": field is immutable'
    - 'spec.nodeName: Invalid value: "two": field is immutable'
    - 'spec.pool.name: Invalid value: "c": field is immutable'
- resource: resourceslices.resource.k8s.io
  sent:
    spec:
      pool: {generation: -1}
      devices:
      - name: d
        attributes:
          a: {}
          b: {int: 1, bool: true}
          c: {version: v1}
          /d: {int: 1}
      - {name: d}
  refused:
  - 'spec.devices[0].attributes[/d]: Required value: the domain must not be empty'
  - 'spec.devices[0].attributes[a]: Required value: exactly one value must be specified'
  - 'spec.devices[0].attributes[b]: Invalid value: {"int":1,"bool":true}: exactly one value must be specified'
  - 'spec.devices[0].attributes[c].version: Invalid value: "v1": must be a string compatible with semver.org spec 2.0.0'
  - 'spec.devices[1].name: Duplicate value: "d"'
  - 'spec.driver: Invalid value: "": a lowercase RFC 1123 subdomain'
  - 'spec.driver: Required value'
  - 'spec.pool.generation: Invalid value: -1: must be greater than or equal to zero'
  - 'spec.pool.name: Required value'
  - 'spec.pool.resourceSliceCount: Invalid value: 0: must be greater than zero'
  - 'spec: Required value: exactly one of `nodeName`, `nodeSelector`, `allNodes`, `perDeviceNodeSelection` is required'
- resource: resourceslices.resource.k8s.io
  sent:
    spec:
      driver: a.io
      pool: {name: a, resourceSliceCount: 1}
      nodeName: one
      allNodes: true
      nodeSelector: {}
  refused:
  - 'spec.nodeSelector.nodeSelectorTerms: Invalid value: null: must have exactly one node selector term'
  - 'spec.nodeSelector.nodeSelectorTerms: Required value: must have at least one node selector term'
  - 'spec: Invalid value: "{`nodeName`, `nodeSelector`, `allNodes`}": exactly one of `nodeName`, `nodeSelector`, `allNodes`, `perDeviceNodeSelection` is required, but multiple fields are set'
- resource: mutatingwebhookconfigurations.admissionregistration.k8s.io
  sent:
    webhooks:
    - name: a.b.io
      sideEffects: None
      admissionReviewVersions: [v1]
      clientConfig:
        service: {name: a, namespace: b}
      rules:
      - operations: [CREATE]
        apiGroups: [none.io]
        apiVersions: ['*']
        resources: ['*']
  filled:
    webhooks:
    - name: a.b.io
      clientConfig:
        service: {namespace: b, name: a, port: 443}
      rules:
      - operations: [CREATE]
        apiGroups: [none.io]
        apiVersions: ['*']
        resources: ['*']
        scope: '*'
      failurePolicy: Fail
      matchPolicy: Equivalent
      namespaceSelector: {}
      objectSelector: {}
      sideEffects: None
      timeoutSeconds: 10
      admissionReviewVersions: [v1]
      reinvocationPolicy: Never
  row: {Name: sample, Webhooks: 1}
- resource: mutatingwebhookconfigurations.admissionregistration.k8s.io
  sent:
    webhooks:
    - {}
    - name: a.io
      reinvocationPolicy: x
      sideEffects: Some
      failurePolicy: x
      matchPolicy: x
      timeoutSeconds: 31
      admissionReviewVersions: [v2, v2]
      clientConfig: {url: 'http://u@/a?b#c'}
    - name: a.io
      sideEffects: None
      admissionReviewVersions: [v1]
      clientConfig:
        service: {port: 0, path: a//B}
  refused:
  - 'webhooks[0].admissionReviewVersions: Required value: must specify one of v1, v1beta1'
  - 'webhooks[0].clientConfig: Required value: exactly one of url or service is required'
  - 'webhooks[0].name: Required value'
  - 'webhooks[0].sideEffects: Required value: must specify one of None, NoneOnDryRun'
  - 'webhooks[1].admissionReviewVersions: Invalid value: ["v2","v2"]: must include at least one of v1, v1beta1'
  - 'webhooks[1].admissionReviewVersions[1]: Invalid value: "v2": duplicate version'
  - 'webhooks[1].clientConfig.url: Invalid value: "": host must be specified; desired format: https://host[/path]'
  - 'webhooks[1].clientConfig.url: Invalid value: "b": query parameters are not permitted in the URL'
  - 'webhooks[1].clientConfig.url: Invalid value: "c": fragments are not permitted in the URL'
  - 'webhooks[1].clientConfig.url: Invalid value: "http": ''https'' is the only allowed URL scheme; desired format: https://host[/path]'
  - 'webhooks[1].clientConfig.url: Invalid value: "u": user information is not permitted in the URL'
  - 'webhooks[1].failurePolicy: Unsupported value: "x": supported values: "Fail", "Ignore"'
  - 'webhooks[1].matchPolicy: Unsupported value: "x": supported values: "Equivalent", "Exact"'
  - 'webhooks[1].name: Invalid value: "a.io": should be a domain with at least three segments separated by dots'
  - 'webhooks[1].reinvocationPolicy: Unsupported value: "x": supported values: "IfNeeded", "Never"'
  - 'webhooks[1].sideEffects: Unsupported value: "Some": supported values: "None", "NoneOnDryRun"'
  - 'webhooks[1].timeoutSeconds: Invalid value: 31: the timeout value must be between 1 and 30 seconds'
  - 'webhooks[2].clientConfig.service.name: Required value'
  - 'webhooks[2].clientConfig.service.namespace: Required value'
  - 'webhooks[2].clientConfig.service.path: Invalid value: "a//B": must start with a ''/'''
  - 'webhooks[2].clientConfig.service.path: Invalid value: "a//B": segment[0] may not be empty'
  - 'webhooks[2].clientConfig.service.path: Invalid value: "a//B": segment[1] may not be empty'
  - 'webhooks[2].clientConfig.service.path: Invalid value: "a//B": segment[2]: a lowercase RFC 1123 subdomain'
  - 'webhooks[2].clientConfig.service.port: Invalid value: 0: port is not valid: must be between 1 and 65535, inclusive'
  - 'webhooks[2].name: Duplicate value: "a.io"'
  - 'webhooks[2].name: Invalid value: "a.io": should be a domain with at least three segments separated by dots'
- resource: validatingwebhookconfigurations.admissionregistration.k8s.io
  sent:
    webhooks:
    - name: a.b.io
      sideEffects: None
      admissionReviewVersions: [v1]
      clientConfig: {url: 'https://127.0.0.1'}
      matchConditions:
      - {}
      - {name: a, expression: 'true'}
      - {name: a, expression: 'true'}
      rules:
      - {}
      - operations: ['*', GET]
        apiGroups: ['*', a]
        apiVersions: ['*', '']
        resources: ['*', pods, pods/*, pods/log, '*/scale', a/scale, '*/*', '']
        scope: x
  refused:
  - 'webhooks[0].matchConditions[0].expression: Required value'
  - 'webhooks[0].matchConditions[0].name: Required value'
  - 'webhooks[0].matchConditions[2].name: Duplicate value: "a"'
  - 'webhooks[0].rules[0].apiGroups: Required value'
  - 'webhooks[0].rules[0].apiVersions: Required value'
  - 'webhooks[0].rules[0].operations: Required value'
  - 'webhooks[0].rules[0].resources: Required value'
  - 'webhooks[0].rules[1].apiGroups: Invalid value: ["*","a"]: if ''*'' is present, must not specify other API groups'
  - 'webhooks[0].rules[1].apiVersions: Invalid value: ["*",""]: if ''*'' is present, must not specify other API versions'
  - 'webhooks[0].rules[1].apiVersions[1]: Required value'
  - 'webhooks[0].rules[1].operations: Invalid value: ["*","GET"]: if ''*'' is present, must not specify other operations'
  - 'webhooks[0].rules[1].operations[1]: Unsupported value: "GET": supported values: "*", "CONNECT", "CREATE", "DELETE", "UPDATE"'
  - 'webhooks[0].rules[1].resources: Invalid value: ["*","pods","pods/*","pods/log","*/scale","a/scale","*/*",""]: if ''*'' is present, must not specify other resources without subresources'
  - 'webhooks[0].rules[1].resources: Invalid value: ["*","pods","pods/*","pods/log","*/scale","a/scale","*/*",""]: if ''*/*'' is present, must not specify other resources'
  - 'webhooks[0].rules[1].resources[3]: Invalid value: "pods/log": if ''pods/*'' is present, must not specify pods/log'
  - 'webhooks[0].rules[1].resources[5]: Invalid value: "a/scale": if ''*/scale'' is present, must not specify a/scale'
  - 'webhooks[0].rules[1].resources[7]: Required value'
  - 'webhooks[0].rules[1].scope: Unsupported value: "x": supported values: "*", "Cluster", "Namespaced"'
- resource: validatingadmissionpolicies.admissionregistration.k8s.io
  sent:
    spec:
      paramKind: {apiVersion: v1, kind: ConfigMap}
      matchConstraints:
        resourceRules:
        - operations: [CREATE]
          apiGroups: ['']
          apiVersions: [v1]
          resources: [pods]
      validations:
      - {expression: 'true'}
  filled:
    spec:
      paramKind: {apiVersion: v1, kind: ConfigMap}
      matchConstraints:
        namespaceSelector: {}
        objectSelector: {}
        resourceRules:
        - operations: [CREATE]
          apiGroups: ['']
          apiVersions: [v1]
          resources: [pods]
          scope: '*'
        matchPolicy: Equivalent
      validations:
      - {expression: 'true'}
      failurePolicy: Fail
  row: {Name: sample, Validations: 1, ParamKind: v1/ConfigMap}
- resource: validatingadmissionpolicies.admissionregistration.k8s.io
  sent:
    spec:
      paramKind: {}
  refused:
  - 'spec.auditAnnotations: Required value: validations or auditAnnotations must contain at least one item'
  - 'spec.matchConstraints: Required value'
  - 'spec.paramKind.apiVersion: Required value'
  - 'spec.paramKind.kind: Required value'
  - 'spec.validations: Required value: validations or auditAnnotations must contain at least one item'
- resource: validatingadmissionpolicies.admissionregistration.k8s.io
  sent:
    spec:
      failurePolicy: x
      paramKind: {apiVersion: a/b/c, kind: a_b}
      matchConstraints: {}
      variables:
      - {}
      - {name: a-b, expression: '1'}
      validations:
      - {}
      - {expression: 'true', message: 'a

          b', reason: x, messageExpression: ' '}
      - {expression: 'true', message: ' ', reason: Unauthorized}
      auditAnnotations:
      - {key: a}
      - {key: a, valueExpression: '''a'''}
  refused:
  - 'spec.auditAnnotations[0].valueExpression: Required value: valueExpression is not specified'
  - 'spec.auditAnnotations[1].key: Duplicate value: "a"'
  - 'spec.failurePolicy: Unsupported value: "x": supported values: "Fail", "Ignore"'
  - 'spec.matchConstraints.resourceRules: Required value'
  - 'spec.paramKind.apiVersion: Invalid value: "a/b/c": unexpected GroupVersion string: a/b/c'
  - 'spec.paramKind.kind: Invalid value: "a_b": may have mixed case, but should otherwise match: a DNS-1035 label'
  - 'spec.validations[0].expression: Required value: expression is not specified'
  - 'spec.validations[1].message: Invalid value: "a\nb": must not contain line breaks'
  - 'spec.validations[1].messageExpression: Invalid value: " ": must be non-empty if specified'
  - 'spec.validations[1].reason: Unsupported value: "x": supported values: "Forbidden", "Invalid", "RequestEntityTooLarge"'
  - 'spec.validations[2].message: Invalid value: " ": must be non-empty if specified'
  - 'spec.validations[2].reason: Unsupported value: "Unauthorized": supported values: "Forbidden", "Invalid", "RequestEntityTooLarge"'
  - 'spec.variables[0].expression: Required value: expression is not specified'
  - 'spec.variables[0].name: Required value: name is not specified'
  - 'spec.variables[1].name: Invalid value: "a-b": must be a valid CEL identifier'
- resource: validatingadmissionpolicybindings.admissionregistration.k8s.io
  sent:
    spec:
      policyName: none
      validationActions: [Deny]
      paramRef: {name: a, parameterNotFoundAction: Deny}
      matchResources: {}
  filled:
    spec:
      policyName: none
      paramRef: {name: a, parameterNotFoundAction: Deny}
      matchResources:
        namespaceSelector: {}
        objectSelector: {}
        matchPolicy: Equivalent
      validationActions: [Deny]
  row: {Name: sample, PolicyName: none, ParamRef: '*/a'}
- resource: validatingadmissionpolicybindings.admissionregistration.k8s.io
  sent:
    spec:
      policyName: none
      validationActions: [Warn]
      paramRef:
        selector:
          matchLabels: {a: b}
        parameterNotFoundAction: Deny
  row:
    Name: sample
    PolicyName: none
    ParamRef: '&LabelSelector{MatchLabels:map[string]string{a: b,},MatchExpressions:[]LabelSelectorRequirement{},}'
- resource: validatingadmissionpolicybindings.admissionregistration.k8s.io
  sent:
    spec:
      paramRef: {}
  refused:
  - 'spec.paramRef.parameterNotFoundAction: Required value'
  - 'spec.paramRef: Required value: one of name or selector must be specified'
  - 'spec.policyName: Required value'
  - 'spec.validationActions: Required value: at least one validation action is required'
- resource: validatingadmissionpolicybindings.admissionregistration.k8s.io
  sent:
    spec:
      policyName: a
      validationActions: [Deny, Warn, Deny, x]
      paramRef:
        name: a
        selector: {}
        parameterNotFoundAction: x
  refused:
  - 'spec.paramRef.name: Forbidden: name and selector are mutually exclusive'
  - 'spec.paramRef.parameterNotFoundAction: Unsupported value: "x": supported values: "Deny", "Allow"'
  - 'spec.paramRef.selector: Forbidden: name and selector are mutually exclusive'
  - 'spec.validationActions: Invalid value: ["Deny","Warn","Deny","x"]: must not contain both Deny and Warn (repeating the same validation failure information in the API response and headers serves no purpose)'
  - 'spec.validationActions[2]: Duplicate value: "Deny"'
  - 'spec.validationActions[3]: Unsupported value: "x": supported values: "Audit", "Deny", "Warn"'
- resource: customresourcedefinitions.apiextensions.k8s.io
  sent:
    metadata: {name: cats.a.io}
    spec:
      group: a.io
      scope: Cluster
      names: {plural: cats, kind: Cat}
      versions:
      - name: v1
        served: true
        storage: true
        schema:
          openAPIV3Schema: {type: object}
  filled:
    spec:
      group: a.io
      names: {plural: cats, singular: cat, kind: Cat, listKind: CatList}
      scope: Cluster
      versions:
      - name: v1
        served: true
        storage: true
        schema:
          openAPIV3Schema: {type: object}
      conversion: {strategy: None}
  row: {Name: cats.a.io}
  patches:
  - patch:
      spec:
        group: b.io
        names: {plural: dogs}
    refused:
    - 'spec.group: Invalid value: "b.io": field is immutable'
    - 'spec.names.plural: Invalid value: "dogs": field is immutable'
  - patch:
      spec:
        versions:
        - name: v2
          served: true
          storage: true
          schema:
            openAPIV3Schema: {type: object}
    refused:
    - 'status.storedVersions[0]: Invalid value: "v1": missing from spec.versions; v1 was previously a storage version, and must remain in spec.versions until a storage migration ensures no data remains persisted in v1 and removes v1 from status.storedVersions'
  - patch:
      status:
        acceptedNames: {plural: A}
    refused:
    - 'status.acceptedNames.plural: Invalid value: "A": a DNS-1035 label'
- resource: customresourcedefinitions.apiextensions.k8s.io
  sent:
    spec: {}
  refused:
  - 'metadata.name: Invalid value: "sample": must be spec.names.plural+"."+spec.group'
  - 'spec.group: Required value'
  - 'spec.names.kind: Required value'
  - 'spec.names.listKind: Required value'
  - 'spec.names.plural: Required value'
  - 'spec.names.singular: Required value'
  - 'spec.scope: Required value'
  - 'spec.versions: Invalid value: null: must have exactly one version marked as storage version'
  - 'status.storedVersions: Invalid value: null: must have at least one stored version'
- resource: customresourcedefinitions.apiextensions.k8s.io
  sent:
    spec:
      group: a
      scope: x
      preserveUnknownFields: true
      names:
        plural: A
        kind: a_b
        listKind: a_b
        shortNames: [B]
        categories: [C]
      conversion: {strategy: Webhook}
      versions:
      - {name: V1, storage: true, deprecationWarning: a}
  refused:
  - 'metadata.name: Invalid value: "sample": must be spec.names.plural+"."+spec.group'
  - 'spec.conversion.conversionReviewVersions: Required value'
  - 'spec.conversion.strategy: Invalid value: "Webhook": must be None if spec.preserveUnknownFields is true'
  - 'spec.conversion.webhookClientConfig: Required value: required when strategy is set to Webhook'
  - 'spec.group: Invalid value: "a": should be a domain with at least one dot'
  - 'spec.names.categories[0]: Invalid value: "C": a DNS-1035 label'
  - 'spec.names.kind: Invalid value: "a_b": may have mixed case, but should otherwise match: a DNS-1035 label'
  - 'spec.names.listKind: Invalid value: "a_b": kind and listKind may not be the same'
  - 'spec.names.listKind: Invalid value: "a_b": may have mixed case, but should otherwise match: a DNS-1035 label'
  - 'spec.names.plural: Invalid value: "A": a DNS-1035 label'
  - 'spec.names.shortNames[0]: Invalid value: "B": a DNS-1035 label'
  - 'spec.names.singular: Invalid value: "a_b": a DNS-1035 label'
  - 'spec.preserveUnknownFields: Invalid value: true: cannot set to true, set x-kubernetes-preserve-unknown-fields to true in spec.versions[*].schema instead'
  - 'spec.scope: Unsupported value: "x": supported values: "Cluster", "Namespaced"'
  - 'spec.version: Invalid value: "V1": a DNS-1035 label'
  - 'spec.versions[0].deprecationWarning: Invalid value: "a": can only be set for deprecated versions'
  - 'spec.versions[0].name: Invalid value: "V1": a DNS-1035 label'
  - 'spec.versions[0].schema.openAPIV3Schema: Required value'
- resource: customresourcedefinitions.apiextensions.k8s.io
  sent:
    metadata: {name: cats.a.k8s.io}
    spec:
      group: a.k8s.io
      scope: Cluster
      names: {plural: cats, kind: Cat}
      conversion:
        strategy: None
        webhook:
          conversionReviewVersions: [v1]
          clientConfig: {url: 'https://127.0.0.1'}
      versions:
      - name: v1
        storage: true
        schema:
          openAPIV3Schema: {type: object}
        subresources:
          scale: {specReplicasPath: .status.a, labelSelectorPath: a}
        additionalPrinterColumns:
        - {}
        - {name: a, type: x, format: x, jsonPath: a}
  refused:
  - 'metadata.annotations[api-approved.kubernetes.io]: Required value: protected groups must have approval annotation "api-approved.kubernetes.io", see https://github.com/kubernetes/enhancements/pull/1111'
  - 'spec.additionalPrinterColumns[0].JSONPath: Required value'
  - 'spec.additionalPrinterColumns[0].name: Required value'
  - 'spec.additionalPrinterColumns[0].type: Required value: must be one of boolean,date,integer,number,string'
  - 'spec.additionalPrinterColumns[1].JSONPath: Invalid value: "a": must be a simple json path starting with .'
  - 'spec.additionalPrinterColumns[1].format: Invalid value: "x": must be one of byte,date,date-time,double,float,int32,int64,password'
  - 'spec.additionalPrinterColumns[1].type: Invalid value: "x": must be one of boolean,date,integer,number,string'
  - 'spec.conversion.conversionReviewVersions: Forbidden: should not be set when strategy is not set to Webhook'
  - 'spec.conversion.webhookClientConfig: Forbidden: should not be set when strategy is not set to Webhook'
  - 'spec.subresources.scale.labelSelectorPath: Invalid value: "a": must be a simple json path starting with .'
  - 'spec.subresources.scale.specReplicasPath: Invalid value: ".status.a": should be a json path under .spec'
  - 'spec.subresources.scale.statusReplicasPath: Required value'
- resource: customresourcedefinitions.apiextensions.k8s.io
  sent:
    metadata: {name: cats.b.io}
    spec:
      group: b.io
      scope: Cluster
      names: {plural: cats, kind: Cat}
      conversion:
        strategy: Webhook
        webhook:
          conversionReviewVersions: [v2]
          clientConfig:
            service: {}
      versions:
      - name: v1
        storage: true
        schema:
          openAPIV3Schema: {type: object}
        additionalPrinterColumns:
        - {name: a, type: string}
      - name: v2
        schema:
          openAPIV3Schema: {type: object}
        deprecated: true
        deprecationWarning: ''
  refused:
  - 'spec.conversion.conversionReviewVersions: Invalid value: ["v2"]: must include at least one of v1, v1beta1'
  - 'spec.conversion.webhookClientConfig.service.name: Required value'
  - 'spec.conversion.webhookClientConfig.service.namespace: Required value'
  - 'spec.versions[0].additionalPrinterColumns[0].JSONPath: Required value'
  - 'spec.versions[1].deprecationWarning: Invalid value: "": must not be an empty string'
