"""The disruption controller: it counts how many evictions each PodDisruptionBudget allows."""
