"""The API server: one registry of verbs, behind thin doors."""
