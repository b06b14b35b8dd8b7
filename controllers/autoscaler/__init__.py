"""The HorizontalPodAutoscaler controller: it scales workloads to their load."""
