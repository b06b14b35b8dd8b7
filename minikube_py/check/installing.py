"""Installs or upgrades one release, as `apply` or Helm would, and collects what the cluster refuses or warns of."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from minikube_py.actions.apply import ManifestChange, last_of_each
from minikube_py.actions.manifests.checks import is_undefined_kind, locate
from minikube_py.actions.manifests.custom_kinds import defined_resources
from minikube_py.actions.manifests.documents import BadManifests, Manifest, Mistake
from minikube_py.actions.targets import Target
from minikube_py.api.encoding.suggestions import did_you_mean
from minikube_py.api.meta.errors import ApiError
from minikube_py.api.meta.model import Json
from minikube_py.api.types.core_v1 import Namespace
from minikube_py.api.types.meta_v1 import ObjectMeta
from minikube_py.check import helm
from minikube_py.check.diagnosis import Diagnosis, identity_of, in_template
from minikube_py.check.findings import Finding, about, error, warning
from minikube_py.check.messages import located_refusal, located_warning
from minikube_py.check.reading import Release
from minikube_py.check.trial import Trial
from minikube_py.explain.why.absent import is_misspelt
from minikube_py.explain.why.facts import WORKLOAD_KINDS, Identity

_RUNS = ("Job", "Pod")
# Hooks that stay when Helm would delete them. They harm nothing, and show what a Job did and was allowed to do.
_EVIDENCE = (*_RUNS, "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding")


class Installation:
    def __init__(self, trial: Trial, release: Release, namespace: str | None, *, insist: bool = True) -> None:
        """`namespace` is the one that the user gave, if any. With `insist`, only a chart may name another."""
        self.findings: list[Finding] = [*map(error, release.mistakes), *map(warning, release.cautions)]
        self.installed: dict[Target, Manifest] = {}  # What is in the cluster, and is yet to be diagnosed.
        self._trial, self._release, self._rehearsal = trial, release, trial.rehearsal
        self._insists = insist and namespace is not None and not release.is_chart
        self._namespace = namespace or (release.is_chart and helm.release_namespace(release.manifests)) or "default"
        self._misfits = {(each.file, each.place.line, each.name) for each in release.misfits}
        self._former: dict[Identity, Manifest] = {}
        self._hooks: list[ManifestChange] = []
        self._others: list[ManifestChange] = []

    async def prepare(self) -> None:
        """Makes the release's namespace and definitions, and finds the resource of each other manifest."""
        self._rehearsal.unreadable += self._release.unreadable
        await self._make_namespace(self._namespace)
        if definitions := [each for each in self._release.manifests if each.kind == "CustomResourceDefinition"]:
            await self._apply(self._locate(definitions))
            await self._trial.rediscover()
        for change in self._locate(it for it in self._release.manifests if it.kind != "CustomResourceDefinition"):
            (self._hooks if helm.is_hook(change.manifest) else self._others).append(change)
        self._hooks.sort(key=lambda each: helm.hook_order(each.manifest))
        self._rehearsal.skipped = [_body_of(each.manifest, each.target.namespace) for each in self._hooks]

    async def install(self, verb: str, replaces: "Installation | None" = None) -> None:
        """Runs the hooks of `verb`, which is install or upgrade, around the apply. It does not wait at the end."""
        first, last = (
            [it for it in self._hooks if helm.runs_at(it.manifest, f"{at}-{verb}")] for at in ("pre", "post")
        )
        self._former = {identity_of(key): each for key, each in replaces.installed.items()} if replaces else {}
        self._expect(self._hooks, f"is a hook that does not run at an {verb}")
        self._expect(last, f"is created only later, as a post-{verb} hook")
        self._expect(self._others, f"is created only after the pre-{verb} hooks")
        await self._run_hooks(first)
        await self._apply(self._others)
        if replaces and self._release.is_chart:
            await self._remove_the_rest_of(replaces)
        if last:
            await self._trial.wait_for(self.installed, at_least=0)
            await self._run_hooks(last)

    async def behind_refusals(self) -> list[Finding]:
        """The errors that the refused workloads would have next, so that one run finds them all."""
        findings: list[Finding] = []
        facts = self._trial.facts()
        for change in self._others:
            if change.target.name and change.target not in self.installed and change.manifest.kind in WORKLOAD_KINDS:
                causes = await in_template(change.manifest.body, change.target.namespace, facts)
                findings += Diagnosis(change.manifest, causes, False).findings()
        return findings

    def _locate(self, manifests: Iterable[Manifest]) -> list[ManifestChange]:
        located, discovery = [], self._trial.discovery
        undefined: dict[tuple[str, str], list[Manifest]] = {}
        for manifest in manifests:
            try:
                located += locate([manifest], discovery, self._namespace, insist=self._insists)
            except BadManifests as refusal:
                if is_undefined_kind(manifest, discovery):
                    undefined.setdefault((manifest.api_version, manifest.kind), []).append(manifest)
                else:
                    self._refuse(manifest, refusal.mistakes)
        coming = {(each.api_version, each.kind) for each in defined_resources(self._release.manifests)}
        for (version, kind), (first, *more) in undefined.items():
            self._rehearsal.unserved += (_body_of(it, it.namespace or self._namespace) for it in (first, *more))
            if (version, kind) not in coming:  # Otherwise its definition was refused, and that is the cause.
                which = f"this and {len(more)} more are" if more else "it is"
                problem = f"{kind} ({version}) has no CustomResourceDefinition here, so {which} not checked"
                self.findings.append(warning(about(first, ("kind",), f"{problem}; give its CRD with --on")))
        return last_of_each(located)

    async def _apply(self, changes: Sequence[ManifestChange]) -> list[Target]:
        """Returns the objects that were accepted."""
        await self._supply_namespaces(changes)
        accepted, manifests = [], {id(each.target): each.manifest for each in changes}
        written, facts = await self._trial.apply(changes), self._trial.facts()
        for change in written:
            manifest = manifests[id(change.target)]
            self._rehearsal.out_of_order.pop(identity_of(change.target), None)
            is_misfit = (manifest.file, manifest.place.line, manifest.name) in self._misfits
            if is_misfit or change.mistakes:  # A field that does not fit is usually the cause of a refusal too.
                former, namespace = self._former.get(identity_of(change.target)), change.target.namespace
                mistakes = () if is_misfit else change.mistakes
                located = [await located_refusal(each, manifest, former, namespace, facts) for each in mistakes]
                self._refuse(manifest, filter(None, located), namespace)
            self.findings += (warning(located_warning(manifest, each)) for each in change.warnings)
            if change.after:
                accepted.append(change.target.of(change.after))
                self.installed[accepted[-1]] = manifest
        return accepted

    async def _supply_namespaces(self, changes: Sequence[ManifestChange]) -> None:
        """Reports each missing namespace once, and then makes it, so that what is in it is still checked."""
        facts, coming = (
            self._trial.facts(),
            {it.target.name for it in changes if it.target.resource.kind == "Namespace"},
        )
        for change in changes:
            if (
                (name := change.target.namespace)
                and name not in coming
                and not await facts.find(Namespace.RESOURCE, name)
            ):
                coming.add(name)
                others = {each.metadata.name for each in await facts.all(Namespace)} | coming
                if meant := min((each for each in others if is_misspelt(name, each)), default=""):
                    self._rehearsal.misspelt_namespaces.add(name)
                never = f"nothing creates{did_you_mean(meant)}"
                why = self._rehearsal.out_of_order.get(("Namespace", "", name), never)
                problem = f'it is in the namespace "{name}", which {why}'
                self.findings.append(error(about(change.manifest, ("metadata", "namespace"), problem)))
                await self._make_namespace(name)
        # So that a mistake in a namespace's own manifest is not also one of everything in it.
        for name in coming:
            await self._make_namespace(name)

    async def _make_namespace(self, name: str) -> None:
        with suppress(ApiError):
            await self._trial.cluster.client.create(Namespace(metadata=ObjectMeta(name=name)))

    def _refuse(self, manifest: Manifest, mistakes: Iterable[Mistake], namespace: str | None = None) -> None:
        self.findings += map(error, mistakes)
        for each in {manifest.namespace or self._namespace, ""} if namespace is None else {namespace}:
            identity: Identity = manifest.kind, each, manifest.name
            self._rehearsal.faulty[identity] = manifest.body

    def _expect(self, changes: Iterable[ManifestChange], why: str) -> None:
        self._rehearsal.out_of_order |= dict.fromkeys((identity_of(each.target) for each in changes), why)

    async def _run_hooks(self, hooks: Sequence[ManifestChange]) -> None:
        """Runs each to its end. Helm would stop at one that fails; a check goes on, to find the other mistakes."""
        self._expect(hooks, "is a hook that runs only later; give it a lower helm.sh/hook-weight")
        for hook in hooks:
            if helm.is_deleted(hook.manifest, "before-hook-creation") or helm.is_deleted(
                hook.manifest, "hook-succeeded"
            ):
                await self._trial.delete(hook.target)
                await self._trial.settle()
            for target in await self._apply([hook]):
                if target.resource.kind in _RUNS:
                    await self._finish(target)
        for hook in hooks:
            if helm.is_deleted(hook.manifest, "hook-succeeded") and hook.manifest.kind not in _RUNS:
                self.installed.pop(hook.target, None)
                if hook.manifest.kind not in _EVIDENCE:
                    await self._trial.delete(hook.target)
                    self._expect([hook], "Helm has deleted by then, as its hook-delete-policy says")

    async def _finish(self, hook: Target) -> None:
        [diagnosis] = (await self._trial.wait_for({hook: self.installed[hook]}, at_least=0)).values()
        if diagnosis.is_unfinished:  # What it waits for may come later, when Helm would long have given up.
            del self.installed[hook]
            is_endless = diagnosis.may_pass and all(not each.path for each in diagnosis.causes)
            self.findings += (it._replace(severity="error") if is_endless else it for it in diagnosis.findings())

    async def _remove_the_rest_of(self, earlier: "Installation") -> None:
        wanted = {identity_of(each.target) for each in (*self._others, *self._hooks)} | self._rehearsal.faulty.keys()
        for target, manifest in earlier.installed.items():
            if identity_of(target) not in wanted and not helm.is_kept(manifest):
                await self._trial.delete(target)
                self._rehearsal.out_of_order[identity_of(target)] = "the upgrade deletes"


def _body_of(manifest: Manifest, namespace: str) -> Json:
    return manifest.body | {"metadata": manifest.body["metadata"] | {"namespace": namespace}}
