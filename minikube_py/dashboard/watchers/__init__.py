"""The server's side of the pages for Watchers, Runbooks, WatchedClusters and Interceptions."""

from minikube_py.dashboard.watchers import editing, interceptions, manifests, rules

routes = [*rules.routes, *editing.routes, *interceptions.routes, *manifests.routes]
