"""The code that the gRPC client and server share. `make stubs` generates mkp_pb2 from proto/mkp.proto."""
