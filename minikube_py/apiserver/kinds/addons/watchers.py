"""Runbooks, Watchers, Interceptions and WatchedClusters."""

import re
from typing import Any

from msgspec.structs import replace

from minikube_py.api.addons import watchers_v1 as v1
from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.times import parse_duration
from minikube_py.api.meta.validation import Errors
from minikube_py.api.rules.watchers import RuleError, compile_when, run_state, state_of
from minikube_py.apiserver.encoding.tables import AGE, NONE, Column
from minikube_py.apiserver.kinds.batch.job_spec import job_spec_errors
from minikube_py.apiserver.kinds.core.pods.feature_gates import without_gated_fields
from minikube_py.apiserver.kinds.shared import indexed, optional_name, present, required_name
from minikube_py.apiserver.registry.defaults import fill
from minikube_py.apiserver.registry.strategy import Strategy
from minikube_py.apiserver.registry.subresources import StatusSubresource

_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_HEADER = re.compile(r"[-!#$%&'*+.^_`|~0-9A-Za-z]+")
_RESERVED = ("DEVTRON_", "MKP_")
_MOST_KINDS = 32


_STATE = Column[Any]("Status", lambda obj: ready.reason if (ready := state_of(obj.status.conditions)) else "Pending")
_MESSAGE = Column[Any](
    "Message", lambda obj: ready.message if (ready := state_of(obj.status.conditions)) else "", wide=True
)


class Runbooks(Strategy[v1.Runbook]):
    type = v1.Runbook
    counts_generations = True
    columns = (
        Column("Runs", lambda each: "Job" if each.spec.job else "Webhook"),
        AGE,
        Column("Description", lambda each: each.spec.description, wide=True),
    )

    def default(self, runbook: v1.Runbook) -> v1.Runbook:
        if job := runbook.spec.job:
            # A pod's default restartPolicy, Always, is not allowed in a Job.
            pod = fill(without_gated_fields(job.template.spec), restart_policy="Never")
            template = replace(job.template, spec=pod)
            runbook = replace(runbook, spec=replace(runbook.spec, job=replace(job, template=template)))
        return super().default(runbook)

    def validate(self, runbook: v1.Runbook) -> Errors:
        job, webhook = runbook.spec.job, runbook.spec.webhook
        if job is None and webhook is None:
            yield check.required("spec.job", "a runbook has either `job` or `webhook`")
        elif job and webhook:
            yield check.forbidden("spec.webhook", "may not be set together with `job`")
        elif job:
            yield from job_spec_errors("spec.job", job)
            if job.selector is not None or job.manual_selector:
                yield check.forbidden("spec.job.selector", "each run's Job gets a selector of its own")
        elif webhook:
            yield from _webhook_errors(webhook)
        for at, verb in indexed("spec.grant", runbook.spec.grant):
            yield from check.one_of(at, verb, v1.VERBS)
        if runbook.spec.grant and (job is None or job.template.spec.service_account_name):
            yield check.forbidden("spec.grant", "is for a `job` that names no service account, since it gets its own")


def _webhook_errors(webhook: v1.Webhook) -> Errors:
    if not webhook.url.startswith(("http://", "https://", *(f"$({name})" for name in webhook.secrets))):
        yield check.invalid("spec.webhook.url", webhook.url, "must begin with http://, https:// or one of `secrets`")
    if webhook.ca_bundle and b"-----BEGIN CERTIFICATE-----" not in webhook.ca_bundle:
        yield check.invalid("spec.webhook.caBundle", "", "must hold a certificate in PEM form")
    for name, value in webhook.headers.items():
        if not _HEADER.fullmatch(name) or not value.isprintable():
            yield check.invalid("spec.webhook.headers", name, "must be a header's name, with a printable value")
    for name, source in webhook.secrets.items():
        yield from _variable_errors("spec.webhook.secrets", name)
        yield from _secret_errors(f"spec.webhook.secrets[{name}]", source)
        yield from present(f"spec.webhook.secrets[{name}].key", source.key)


def _variable_errors(path: str, name: str) -> Errors:
    if not _VARIABLE.fullmatch(name):
        yield check.invalid(path, name, "must be a variable's name: letters, digits and '_', and no digit first")
    elif name.startswith(_RESERVED):
        yield check.invalid(path, name, f"may not begin with {' or '.join(_RESERVED)}")


def _secret_errors(path: str, source: v1.SecretKey) -> Errors:
    yield from required_name(f"{path}.name", source.name, names.dns_subdomain)
    yield from optional_name(f"{path}.namespace", source.namespace, names.dns_label)


class Watchers(Strategy[v1.Watcher]):
    type = v1.Watcher
    subresources = (StatusSubresource(),)
    counts_generations = True
    columns = (
        Column("Kinds", lambda each: ",".join(kind.kind for kind in each.spec.resources)),
        Column("Runbook", lambda each: each.spec.runbook.name if each.spec.runbook else NONE),
        _STATE,
        Column("Intercepted", lambda each: each.status.intercepted, "integer"),
        Column("Dropped", lambda each: each.status.dropped, "integer"),
        Column("Errors", lambda each: each.status.errors, "integer"),
        AGE,
        _MESSAGE,
    )

    def validate(self, watcher: v1.Watcher) -> Errors:
        spec = watcher.spec
        for at, cluster in indexed("spec.clusters", spec.clusters):
            yield from required_name(at, cluster, names.dns_subdomain)
        if spec.namespaces:
            yield from _namespace_errors("spec.namespaces", spec.namespaces)
        for cluster, among in spec.namespaces_by_cluster.items():
            yield from check.spelling("spec.namespacesByCluster", cluster, names.dns_subdomain)
            yield from _namespace_errors(f"spec.namespacesByCluster[{cluster}]", among)
        yield from _kind_errors(spec.resources)
        for at, action in indexed("spec.events", spec.events):
            yield from check.one_of(at, action, v1.ACTIONS)
        try:
            compile_when(spec.when)
        except RuleError as error:
            yield check.invalid("spec.when", spec.when, str(error))
        if spec.only_on_transition and not spec.when.strip():
            yield check.required("spec.when", "`onlyOnTransition` needs a condition that can turn true")
        try:
            parse_duration(spec.cooldown or "0")
        except ValueError:
            yield check.invalid("spec.cooldown", spec.cooldown, "must be a duration such as 30s, 5m or 1h30m")
        if spec.runbook:
            yield from _call_errors(spec.runbook)

    def warnings(self, watcher: v1.Watcher) -> tuple[str, ...]:
        return () if watcher.spec.runbook else ("spec.runbook: a Watcher with no runbook intercepts nothing",)


def _namespace_errors(path: str, among: v1.Namespaces) -> Errors:
    if among.include and among.exclude:
        yield check.forbidden(f"{path}.exclude", "may not be set together with `include`")
    for field, listed in (("include", among.include), ("exclude", among.exclude)):
        for at, name in indexed(f"{path}.{field}", listed):
            yield from check.spelling(at, name, names.dns_label)


def _kind_errors(kinds: tuple[v1.WatchedKind, ...]) -> Errors:
    if not kinds:
        yield check.required("spec.resources", "name at least one kind to watch")
    elif len(kinds) > _MOST_KINDS:
        yield check.too_many("spec.resources", len(kinds), _MOST_KINDS)
        return
    seen = set()
    for index, each in enumerate(kinds):
        path, (group, _, version) = f"spec.resources[{index}]", each.api_version.rpartition("/")
        if names.dns_label(version) or (group and names.dns_subdomain(group)):
            yield check.invalid(f"{path}.apiVersion", each.api_version, "must be like v1 or apps/v1")
        if not each.kind[:1].isupper() or not each.kind.isalnum():
            yield check.invalid(f"{path}.kind", each.kind, "must be a kind as manifests spell it, like Deployment")
        if (group, each.kind) in seen:
            yield check.duplicate(path, each.kind)
        seen.add((group, each.kind))


def _call_errors(ctx: v1.RunbookCall) -> Errors:
    yield from required_name("spec.runbook.name", ctx.name, names.dns_subdomain)
    for name in ctx.parameters:
        yield from _variable_errors("spec.runbook.parameters", name)


class Interceptions(Strategy[v1.Interception]):
    type = v1.Interception
    name_check = staticmethod(names.dns_label)
    subresources = (StatusSubresource(),)
    counts_generations = True
    selectable_fields = {
        "spec.watcher": lambda each: each.spec.watcher,
        "spec.cluster": lambda each: each.spec.cluster,
        "spec.namespace": lambda each: each.spec.namespace,
        "spec.action": lambda each: each.spec.action,
        "status.phase": lambda each: each.status.phase,
    }
    columns = (
        Column("Watcher", lambda each: each.spec.watcher),
        Column("Action", lambda each: each.spec.action),
        Column("Object", lambda each: f"{each.spec.object.kind}/{each.spec.object.name}"),
        Column("Namespace", lambda each: each.spec.namespace or NONE),
        Column("Cluster", lambda each: each.spec.cluster),
        Column("Status", lambda each: run_state(each.status)),
        AGE,
        Column("Job", lambda each: f"{job.namespace}/{job.name}" if (job := each.status.job) else NONE, wide=True),
        Column("Message", lambda each: each.status.message, wide=True),
    )

    def status_on_create(self, interception: v1.Interception) -> v1.InterceptionStatus:
        return v1.InterceptionStatus(phase="InProgress")

    def validate(self, interception: v1.Interception) -> Errors:
        yield from check.one_of("spec.action", interception.spec.action, v1.ACTIONS)
        yield from _call_errors(interception.spec.runbook)
        yield from check.non_negative("spec.reruns", interception.spec.reruns)

    def validate_update(self, old: v1.Interception, new: v1.Interception) -> Errors:
        if replace(new.spec, reruns=0) != replace(old.spec, reruns=0):
            yield check.forbidden("spec", "it records what happened, so only `reruns` may change")
        elif new.spec.reruns < old.spec.reruns:
            yield check.invalid("spec.reruns", new.spec.reruns, "may not decrease")

    def validate_status(self, old: v1.Interception, new: v1.Interception) -> Errors:
        return check.one_of("status.phase", new.status.phase, ("InProgress", "Succeeded", "Failed"))


class WatchedClusters(Strategy[v1.WatchedCluster]):
    type = v1.WatchedCluster
    subresources = (StatusSubresource(),)
    counts_generations = True
    columns = (
        _STATE,
        Column("Server", lambda each: each.status.server),
        Column("Version", lambda each: each.status.version),
        AGE,
        _MESSAGE,
    )

    def validate(self, cluster: v1.WatchedCluster) -> Errors:
        if cluster.metadata.name == v1.LOCAL:
            yield check.invalid("metadata.name", v1.LOCAL, "is the name of this cluster itself")
        yield from _secret_errors("spec.kubeconfigSecret", cluster.spec.kubeconfig_secret)
