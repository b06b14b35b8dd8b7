- says: A definition with selectable fields and an empty `schema` gets a 422, where Kubernetes drops the connection.
  differences: ["^code: 422 for 599"]
  request: "customresourcedefinitions.*selectableFields"
- says: A custom resource's replica count of the wrong type is quoted as JSON, where Kubernetes uses Go's notation.
  differences: ["^causes: (missing|extra) \\S+replicas: .* accessor error: "]
