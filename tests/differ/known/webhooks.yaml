- says: Why a webhook could not be called, or its patch could not be used, is worded differently.
  differences:
    - "^causes: (missing|extra) : : "
    - "^reason: InternalError for None"
    - "^warnings: (missing|extra) .*managedFields (was in an invalid state after admission|invalid, so it is kept)"
  request: "/[$]RUN-webhooks/"
- says: A mutating webhook on an update sees only the changes that the endpoint takes, so none to the status on the object itself, and none to the spec on `status`.
  differences: ['^causes: (missing|extra) \.object\.(status|spec)']
  request: '^(PUT|PATCH) .*Mutating-UPDATE": "\{\\"echo'
- says: A webhook sees a delete's options as they were sent, without the grace period that a pod is given.
  differences: ['^causes: missing \.options\.gracePeriodSeconds']
- says: A webhook cannot give a new object a `deletionTimestamp`.
  differences: ['^object: missing \.metadata\.deletionTimestamp']
  request: "Mutating-CREATE.*/metadata/deletionTimestamp"
- says: When a webhook renames the object of an update, the refusal names no other fault.
  differences: ["^causes: missing "]
  request: '^(PUT|PATCH) .*Mutating-UPDATE[^}]*/metadata/name\\"'
