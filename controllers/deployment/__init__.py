"""The Deployment controller: it rolls out templates, with one ReplicaSet for each."""
