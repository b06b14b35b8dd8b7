"""What both ends of the gRPC door share. `make stubs` generates mkp_pb2 from proto/mkp.proto."""
