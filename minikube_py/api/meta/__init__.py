"""What all kinds have in common, as in Kubernetes' apimachinery: metadata, names, selectors, errors and validation."""
