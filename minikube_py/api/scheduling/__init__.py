"""The scheduler's cache and plugins, as in kube-scheduler's framework.

They do no I/O, so that the scheduler (`controllers/scheduler`) and `mkp why` apply the same rules.
"""
