- says: A CEL syntax error, a malformed IP address or CIDR, and the type of an object are described in other words.
  differences: ["^causes: (missing|extra) "]
  kubernetes: 'Syntax error: |unsupported syntax|selfType\d|ParseAddr\(|ParsePrefix\('
