- says: mkp never answers in protobuf. A client that accepts nothing else gets a 406.
  differences: ["^code: 40[06] for", "^content type: application/yaml for application/vnd.kubernetes.protobuf"]
  request: "Accept: .*vnd.kubernetes.protobuf"
- says: OpenAPI and the columns of a Table have no descriptions, so `kubectl explain` shows only names and types.
  differences: ['^object: other (\.object)?\.columnDefinitions\[\]\.description']
- says: An `Accept` or an `includeObject` that cannot be met is refused before the request's other faults, and no write is made.
  differences: ["^code: 400 for 4", "^code: 406 for 40[49]", "^mkp refuses: 40[06] (unrecognized includeObject|you requested)"]
  request: "as=PartialObjectMetadata|includeObject=x"
- says: An `Accept` or an `includeObject` that cannot be met is refused before the request's other faults, and no write is made.
  differences: ["^code: 406 for (400|422|500 resourceVersion)"]
  request: "Accept: "
- says: A DaemonSet has the annotation `deprecated.daemonset.template.generation` in a Table and in its metadata alone too.
  differences: ['^object: extra (\.rows\[\]\.object|\.items\[\])?\.metadata\.annotations$']
  request: /daemonsets.*as=(Table|PartialObjectMetadata)
