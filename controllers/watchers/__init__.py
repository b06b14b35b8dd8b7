"""Watchers turn changes into Interceptions, and each Interception runs its Runbook."""
