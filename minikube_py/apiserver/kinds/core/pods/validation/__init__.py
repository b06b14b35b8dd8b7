"""What makes a pod spec valid, one topic a module. `spec` gathers them."""
