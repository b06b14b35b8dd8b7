"""Authentication (who is calling) and RBAC authorization (what they may do)."""
