"""Reading the command line: options, the cluster to talk to, and the objects to act on."""
