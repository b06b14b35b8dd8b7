"""`mkp check`: installs manifests on a cluster in memory, lets time pass, and reports what `why` then finds."""
