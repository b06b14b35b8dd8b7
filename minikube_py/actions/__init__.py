"""What users do to a cluster through a `Client`: apply, delete, drain, wait, and save or load a snapshot."""
