"""The structural schema of a CustomResourceDefinition: checking it, and pruning, defaulting and validating by it."""
