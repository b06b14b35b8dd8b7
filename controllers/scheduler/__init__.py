"""kube-scheduler, which gives each pod a node. Start at `schedule_one.py`; the plugins are in `api/scheduling`."""
