import pytest

from minikube_py.api.types.authentication_v1 import SelfSubjectReview
from minikube_py.client import connect
from tests.support.processes import process_cluster


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with process_cluster(tmp_path_factory.mktemp("access"), "--nodes", 0) as cluster:
        yield cluster


async def test_what_it_prints_opens_both_doors_even_after_a_restart(running, tmp_path):
    wanted = {
        ("--user", "alice", "--group", "dev"): ("alice", "dev"),
        ("--service-account", "kube-public/default"): (
            "system:serviceaccount:kube-public:default",
            "system:serviceaccounts",
        ),
    }
    printed = {options: running.mkp("kubeconfig", *options).stdout for options in wanted}
    running.mkp("down")
    running.mkp("up")
    for options, text in printed.items():
        (tmp_path / "kubeconfig").write_text(text)
        for door in ("rpc", "https"):
            async with connect(tmp_path / "kubeconfig", transport=door) as client:
                user = (await client.create(SelfSubjectReview())).status.user_info
            assert (user.username, user.groups[0]) == wanted[options]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ([], "either --user or --service-account"),
        (["--service-account", "a/b", "--group", "dev"], "--group goes with --user"),
        (["--service-account", "robot"], "NAMESPACE/NAME"),
        (["--service-account", "default/missing"], '"missing" not found'),
        (["--user", "é" * 33], "1 to 64 bytes"),
        (["--user", "alice", "--group", ""], "it is empty"),
    ],
)
def test_a_refusal_prints_no_kubeconfig(running, options, complaint):
    result = running.mkp("kubeconfig", *options, check=False)
    assert (bool(result.returncode), result.stdout) == (True, "")
    assert complaint in result.stderr
