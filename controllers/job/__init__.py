"""The Job controller, which runs pods and counts each once, and the TTL controller, which deletes finished Jobs."""
