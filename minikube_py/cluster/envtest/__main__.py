"""What the scripts of `mkp envtest` run: `python -m minikube_py.cluster.envtest PARENT PROGRAM ARGUMENT...`.

The scripts outlive an upgrade of mkp, so this command line must not change.
"""

import gc
import sys

from minikube_py.cluster.envtest import parent


def main(parent_pid: str, program: str, *arguments: str) -> None:
    gc.disable()  # Collecting during imports only costs time.
    parent.end_with(int(parent_pid))
    try:
        if program == "etcd":
            from minikube_py.cluster.envtest import etcd

            etcd.serve(arguments)
        else:
            from minikube_py.cluster.envtest import apiserver

            controllers, nodes, *flags = arguments
            apiserver.serve(flags, controllers, int(nodes))
    except Exception as error:
        parent.report(int(parent_pid), f"mkp envtest: {program} cannot start: {error}\n")
        if not isinstance(error, ValueError | OSError):
            raise
        sys.exit(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
