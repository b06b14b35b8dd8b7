"""The API server. A request goes from `transports` through `server`, `handlers` and `registry` to `storage`."""
