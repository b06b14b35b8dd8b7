"""Reading and writing objects as JSON and YAML, guided by their schemas."""
