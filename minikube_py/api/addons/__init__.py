"""The kinds that mkp serves beside Kubernetes' own. These types are written by hand, and their schemas derived."""
