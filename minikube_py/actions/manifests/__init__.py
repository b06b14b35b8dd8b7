"""Reading manifests, and finding their mistakes before they are sent."""
