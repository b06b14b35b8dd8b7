"""The real server, controllers and node agent, under a seeded mix of user actions and faults."""
