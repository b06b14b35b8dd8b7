- says: mkp never answers in protobuf. A client that accepts nothing else gets a 406.
  differences: ["^mkp refuses: 406", "^content type: application/json for application/vnd.kubernetes.protobuf"]
  request: "Accept: .*vnd.kubernetes.protobuf"
