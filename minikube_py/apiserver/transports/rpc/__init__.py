"""The gRPC transport, which mkp's own components and commands use."""
