"""Objects on top of the store: writes go down to it, and its changes fill the watch caches that serve reads."""
