"""The kubelet's work on one pod: `workers` syncs it, `lifecycle` decides, `actions` acts and `status` reports."""
