"""The files of deploy/, as their own tools read them."""

import subprocess
from pathlib import Path

import pytest
import yaml

from basiltamer.settings_file import read_settings
from basiltamer.study_file import StudyFile
from tests.deploy.plain import DEPLOY, ROLES, command_of, compose_services
from tests.harness import program

pytestmark = pytest.mark.xdist_group("deploy")


@pytest.fixture(scope="module")
def manifests():
    built = subprocess.check_output([program("kustomize"), "build", DEPLOY])
    return list(yaml.safe_load_all(built))


def test_kubernetes_knows_every_field(manifests):
    import kubernetes_validate

    for manifest in manifests:
        assert kubernetes_validate.validate(manifest, "1.34", strict=True)


def test_kubernetes_runs_what_compose_runs(manifests):
    services = compose_services(BASIL_DOMAIN="example.org")
    pods = {
        m["metadata"]["name"]: m["spec"]["template"]
        for m in manifests
        if "template" in m.get("spec", {})
    }
    assert set(pods) == {*ROLES, "redis", "proxy"}
    for name, pod in pods.items():
        [container] = pod["spec"]["containers"]
        words = container["command"] + container.get("args", [])
        assert [w.replace("$(BASIL_DOMAIN)", "example.org") for w in words] == command_of(
            services[name]
        )
        assert name in ROLES or container["image"] == services[name]["image"]
        assert pod["spec"]["securityContext"]["runAsNonRoot"]


def test_compose_opens_only_the_proxy_and_mounts_only_what_is_there():
    services = compose_services(BASIL_DOMAIN="example.org")
    public = {n for n, s in services.items() for p in s.get("ports", []) if "host_ip" not in p}
    assert public == {"proxy"}
    mounts = [one for s in services.values() for one in s["volumes"] if one["type"] == "bind"]
    assert all(Path(one["source"]).exists() for one in mounts)
    assert read_settings(DEPLOY / "studies/study.toml", StudyFile).name == "my-study"


@pytest.mark.parametrize("command", ["check config prometheus.yml", "test rules alerts_test.yml"])
def test_promtool(command):
    subprocess.run([program("promtool"), *command.split()], cwd=DEPLOY / "prometheus", check=True)
