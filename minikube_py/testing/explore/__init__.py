"""`pytest --mkp-explore`: runs a passing test again for each point at which its operator could be hurt.

`protocol` runs the test through pytest, and `search` decides which runs to make and what they show. A run has a
`cluster` whose waits allow for recovery, and a `saboteur` before each operator, which causes the fault of a `trial`.
`state` compares what two runs leave, and `report` words the findings.
"""
