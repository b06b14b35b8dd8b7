"""The garbage collector: `graph` knows who owns what, `owners` asks the server, and `controller` deletes."""
