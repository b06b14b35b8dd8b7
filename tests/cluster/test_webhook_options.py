import pytest

from minikube_py.api import ApiError, from_dict
from minikube_py.api.types.admissionregistration_v1 import ValidatingWebhookConfiguration
from tests.support.samples import config_map
from tests.support.webhooks import configuration, rule, webhook_server


async def test_the_options_are_kept_until_they_are_changed(stopped, tmp_path):
    async def restart_and_write(*options):
        stopped.mkp("down")
        stopped.mkp("up", *options)
        async with stopped.client() as client:
            await client.create(config_map(labels={"checked": "yes"}), dry_run=True)

    async with webhook_server(tmp_path) as hooks:
        scope = {"rules": [rule()], "objectSelector": {"matchLabels": {"checked": "yes"}}}
        both = hooks.behind_service("mapped", **scope), hooks.behind_service("skipped", service="other", **scope)
        stopped.mkp("up", "--webhook-service", f"shop/hooks={hooks.address}", "--skip-simulated-webhooks")
        async with stopped.client() as client:
            await client.create(from_dict(ValidatingWebhookConfiguration, configuration("Validating", "hooks", *both)))

        assert "keeps the settings" in stopped.mkp("up", "--webhook-service", "none").stderr
        await restart_and_write()
        with pytest.raises(ApiError, match="Service shop/hooks are simulated"):
            await restart_and_write("--webhook-service", "none", "--no-skip-simulated-webhooks")

        assert hooks.order == ["mapped"]


@pytest.mark.parametrize("command", ["up", "apiserver"])
def test_an_address_on_another_machine_is_refused_before_anything_starts(stopped, command):
    result = stopped.mkp(command, "--webhook-service", "shop/hooks=192.0.2.1:443", check=False)

    assert (result.returncode, stopped.folder.has_cluster()) == (2, False)
    assert "is not a loopback address" in result.stderr
