- says: A definition with selectable fields and an empty `schema` gets a 422, where Kubernetes drops the connection.
  differences: ["^code: 422 for 599"]
  request: "customresourcedefinitions.*selectableFields"
