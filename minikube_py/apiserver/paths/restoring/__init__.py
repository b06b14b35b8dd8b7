"""The server's side of loading a snapshot: all of its objects are stored or none, even across a crash."""
