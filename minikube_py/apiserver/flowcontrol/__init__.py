"""Ways to share one event loop fairly: queues, memory budgets, and threads for long computations."""
