"""Rules about objects that several components must apply in the same way."""
