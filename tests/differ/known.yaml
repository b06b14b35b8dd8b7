# `says` is a line of docs/compatibility.md. See departures.py for the patterns in a case.
- says: mkp never answers in protobuf, so a client that accepts nothing else gets a 406.
  cases:
  - differences:
    - '^code: 40[06] for'
    - '^warnings: missing "(unknown field|child pods)'
    - '^content type: application/yaml for application/vnd.kubernetes.protobuf'
    request: 'Accept: .*vnd.kubernetes.protobuf'
  - differences:
    - '^mkp refuses: (406|400 Unable to convert to Table)'
    - '^content type: application/json for application/vnd.kubernetes.protobuf'
    request: 'Accept: .*vnd.kubernetes.protobuf'
- says: OpenAPI and Tables have no descriptions, so `kubectl explain` shows only names and types.
  cases:
  - differences:
    - '^object: other \S*\.columnDefinitions\[\]\.description'
- says: 'What Kubernetes says in Go''s words is said in others: parse errors, CEL errors, failed webhook calls, and quoted values.'
  cases:
  - differences:
    - '^causes: (missing|extra) '
    kubernetes: 'Syntax error: |unsupported syntax|selfType\d|ParseAddr\(|ParsePrefix\('
  - differences:
    - '^causes: (missing|extra) \S+replicas: .* accessor error: '
  - differences:
    - '^causes: (missing|extra) : : '
    - '^reason: InternalError for None'
    - '^warnings: (missing|extra) .*managedFields (was in an invalid state after admission|invalid, so it is kept)'
    request: /[$]RUN-webhooks/
  - differences:
    - '^causes: \w+ (\S*annotations|data\[\]): FieldValueInvalid: .*(JSON is malformed|Input data was truncated|Expected `|invalid character|unexpected end of JSON|json: cannot)'
    - '^causes: \w+ spec\.schedule: .*failed to parse duration'
  - differences:
    - '^causes: (missing|extra) '
    kubernetes: strconv\.(Parse|Atoi)|expected type of field|invalid qualifier type|expected iterable type|comprehension range type|unsupported type conversion from|overload:.find(All)?\(|unsupported native conversion|field type conversion|type\((list\(A|map\(A, B)\)\)
    request: x-kubernetes-validations
  - differences: ['^causes: (missing|extra) \S+default: .*: is ']  # It quotes a map's keys in Go's random order.
    request: 'transformMapEntry.*\.map\(k, k\)'
  - differences: ['^causes: (missing|extra) .*compilation failed']  # Here a misspelt message is a parse error.
    request: '(?<!google\.protobuf\.Duration)\{nanos: '
  - differences: ['^causes: (missing|extra) ']
    kubernetes: 'Invalid (\S+ formatted string|duration) '
  - differences: ['^causes: (missing|extra) ']  # It quotes the first byte of a character.
    kubernetes: 'invalid URL escape \W+%.?\\+x'
  - differences: ['^causes: (missing|extra) ']  # It quotes a value of a named type as JSON, escaped for HTML.
    kubernetes: 'value: ".*\\u00(26|3c|3e)'
  - differences: ['^object: \w+ \.metadata\.managedFields\S+\.[kv]:']  # Its keys are escaped for HTML too.
    request: '\?\S* .*[<>&]'
  - differences: ['^causes: (missing|extra) .*compilation failed']  # Its column differs.
    kubernetes: undeclared reference to \W+\.
  - differences: ['^causes: \w+ spec\.request: ']
    request: '"request": ""'
- says: A faulty Service, claim, schema or JSON patch, a nameless policy, or an object that a webhook renames may be refused for other causes, and a 500 or a dropped connection may be a 422.
  cases:
  - differences: ['^code: 422 for 599']
    request: 'customresourcedefinitions.*(selectableFields|"additionalProperties": (true|false).*"fieldPath")'
  - differences: ['^code: 422 for 599']
    request: '"rule": .*(\[\?|\{\?''a'': )(dyn\(|self\.port|null|\{\}|\[\])|"rule": .*\{(b''|bytes\()'
  - differences: ['^code: 422 for 599', '^causes: (missing|extra) \S+: InternalError']
    request: 'customresourcedefinitions.*x-kubernetes-validations.*"x-kubernetes-int-or-string": true'
  - differences: ['^causes: (missing|extra) \S+\.items: .*must (only )?have a (single )?schema']
    request: '"items": \[\]'
  - differences:
    - '^causes: missing '
    request: ^(PUT|PATCH) .*Mutating-UPDATE[^}]*/metadata/name\\"
  - differences:
    - '^causes: '
    - '^code: 422 for 500'
    request: ^\w+ \S*/services\b
    kubernetes: 'nodePort: FieldValueDuplicate|duplicate nodePort|failed to allocate|provided port is'
  - differences: ['^code: 422 for 599']
    request: '^PATCH \S*/services/.*"clusterIPs?": \[?"None"|^\w+ \S*/(cron)?jobs\b.*"(successPolicy|completions": null)'
  - differences: ['^causes: missing spec\.healthCheckNodePort: ']  # A dry run counts on from the faulty port.
    request: '^\w+ \S*/services\b.*dryRun.*"nodePort": (-|6553[56]|86401|21474)'
  - differences: ['^code: 422 for 599']  # A test without a value.
    request: 'json-patch.*"op":"test"'
  - differences: ['^causes: \w+ spec\.(versions\S+|validation)\.openAPIV3Schema\S*dependencies: ']
  - differences: ['^causes: extra metadata\.']
    request: '^\w+ \S*/services\b.*"(clusterIPs?|ipFamilies|ipFamilyPolicy)": '
  - differences:
    - '^causes: extra spec\.dataSource(Ref)?\.apiGroup: '
    - '^causes: extra spec: .*spec is immutable after creation'
    request: '^(PATCH|PUT) \S*/persistentvolumeclaims/.*("dataSource|"storage": null|"requests": \{)'
  - differences:
    - '^causes: .*nodePort: FieldValueDuplicate'
    - '^code: 422 for 500 duplicate nodePort'
  - differences:
    - '^causes: \w+ spec\.auditAnnotations'
    kubernetes: requires metadata.name
  - differences: ['^code: 400 for 422', '^causes: (missing |extra patch: )']
    request: 'customresourcedefinitions.*"items": \[null'
- says: 'A YAML body is refused for a fault after its first document, for a key with nothing after its colon in brackets, as in `{a:}`, or for a comma or a bracket in a tag.'
  cases:
  - differences: ['^mkp refuses: 400 the request body is not valid YAML', '^code: 400 for (409|422|500)']
    request: 'yaml .*(:[]},[{?]|![^ ]*[][,]|---\\n.*..$)|yaml b.\{.*\}.*\}.+.$'
- says: A review echoes a `null` in its `extra` as `[]`.
  cases:
  - differences: ['^object: other \.spec\.extra\.']
    request: '"extra": \{[^}]*null'
- says: A body with the wrong `apiVersion` is never read as another version, so its refusal and its warnings may differ.
  cases:
  - differences:
    - '^warnings: missing "unknown field'
    request: '^PATCH .*"apiVersion": (null|"/?")'
  - differences:
    - '^warnings: missing "unknown field'
    - '^code: 400 for 422 patch'
    - '^mkp refuses: 422 patch'
    - '^causes: '
    request: '^\w+ /apis/events\.k8s\.io/.*?\{"apiVersion": "/?v1"'
- says: 'Only what a write really changes gains a manager or counts a generation: not a field that is ignored or pruned, an empty list sent for none, or JSON with other spaces.'
  cases:
  - differences:
    - '^object: \w+ \.metadata\.(managedFields|generation)'
    request: '^\w+ /apis/(admissionregistration|autoscaling|discovery|flowcontrol|networking|node|policy|rbac|resource|storage)\b.*(": \[\]|Labels": \{("[^"]*": null)?\}|"caBundle": "")'
  - differences:
    - '^object: \w+ \.metadata\.managedFields'
    request: ^\w+ \S*/(servicecidrs/\S+/status.*"spec"|(horizontalpodautoscalers|flowschemas|prioritylevelconfigurations)(/[^/]+)?\?.*"status")
  - differences:
    - '^object: (missing \.metadata\.managedFields\.differ|extra \.metadata\.managedFields\.Python)/'
    request: '^PATCH .*(\[\{.*": \[\]|"volumeClaimTemplates": .*": \{("[^"]*": null)?\}|\[\{.*"(deprecatedTopology|allocatedResources|limits|requests|matchLabels)": \{("[^"]*": null)?\}|"0001-01-01T)'
  - differences: ['^object: \w+ \.metadata\.(managedFields|generation)']
    request: '^PATCH \S*/customresourcedefinitions/.*"items": [^[{]'
  - differences: ['^object: missing \.metadata\.managedFields']
    request: '^POST \S*/limitranges\?.*"spec": \{"limits": \[\]'
  - differences: ['^object: missing \.metadata\.managedFields\S+\.f:audiences$']
    request: '/token\?.*"audiences": \[\]'
  - differences:
    - '^object: \w+ \.metadata\.managedFields'
    request: '^(PATCH|PUT) .*"items": \[.*"resourceFieldRef": \{(?![^}]*divisor)'
  - differences:
    - '^object: \w+ \.metadata\.managedFields'
    request: ^PATCH \S*/(pods/\S+/(resize|ephemeralcontainers)|(resourceclaims|customresourcedefinitions)/\S+/status)\?|/status\?.*"generateName"
  - differences:
    - '^object: \w+ \.metadata\.(managedFields|generation)'
    request: ^PATCH \S*/deviceclasses/v
  - differences:
    - '^object: \w+ \.metadata\.(managedFields|generation)'
    request: '^PATCH \S*/(resourceslices|limitranges|customresourcedefinitions)/.*": (\[\]|\{("[^"]*": null)?\})'
