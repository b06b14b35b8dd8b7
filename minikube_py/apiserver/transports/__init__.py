"""The ways into the API server: HTTPS, gRPC, and direct calls within its process."""
