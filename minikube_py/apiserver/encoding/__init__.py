"""Request bodies in JSON, YAML or protobuf, turned into typed objects; and the columns of a Table."""
