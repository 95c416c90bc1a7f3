import pytest

from imagekit.engine import BuildRequest
from imagekit.engine.docker import Docker
from imagekit.site import Site
from tests.support.commands import imagekit, run


def test_settings_are_read_as_people_type_them():
    site = Site.from_environment(
        {
            "https_proxy": "http://proxy.invalid:3128",
            "IMAGEKIT_NPM_REGISTRY": "https://mirror.invalid/npm/\r",
            "IMAGEKIT_NODESOURCE_FINGERPRINT": "abcd " * 10,
            "IMAGEKIT_PYPI_INDEX": "",
        }
    )
    assert site.variables == {
        "HTTPS_PROXY": "http://proxy.invalid:3128",
        "IMAGEKIT_NPM_REGISTRY": "https://mirror.invalid/npm",
        "IMAGEKIT_NODESOURCE_FINGERPRINT": "ABCD" * 10,
    }


def test_a_credential_is_on_no_command_line_and_in_no_message(tmp_path):
    address = "http://me:p%40ss$(id)@proxy.invalid"
    site = Site.from_environment(
        {"HTTP_PROXY": address, "IMAGEKIT_PYPI_INDEX": "https://a-token:x@i.invalid"}
    )
    command = Docker().build_command(BuildRequest(tmp_path, site, files_to=tmp_path))
    assert "proxy.invalid" not in f"{command} {site}"
    assert site.redact(f"{address} p@ss$(id) a-token x") == "http://***@proxy.invalid *** *** x"
    assert run("bash", "-c", site.as_shell() + 'echo "$HTTP_PROXY"').stdout == f"{address}\n"


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        (
            "IMAGEKIT_NPM_REGISTRY",
            "me:secret@mirror.invalid",
            "is not an http:// or https:// address",
        ),
        ("IMAGEKIT_NODESOURCE_FINGERPRINT", "9B1BE0B4", "is not a whole fingerprint"),
        ("IMAGEKIT_PYPI_INDEX", "http://me:a/secret@mirror.invalid", "Percent-encode"),
        ("HTTPS_PROXY", "me:a#secret@proxy.invalid", "Percent-encode"),
        ("IMAGEKIT_CA_BUNDLE", "~nobody-at-all/missing.pem", "cannot be read"),
        ("IMAGEKIT_CA_BUNDLE", __file__, "holds no PEM certificate"),
        ("IMAGEKIT_APT_MIRROR", "https://mirror.invalid/debian", "Set IMAGEKIT_CA_BUNDLE too"),
        ("IMAGEKIT_ENGINE", "podmn", "Did you mean 'podman'?"),
    ],
)
def test_a_bad_setting_is_named(variable, value, message):
    said = imagekit("build", env={variable: value}, status=2).stderr
    assert variable in said
    assert message in said
    assert "secret" not in said


def test_a_flag_outranks_its_variable():
    env = {"IMAGEKIT_PYPI_INDEX": "wrong"}
    said = imagekit("build", "--pypi-index=http://i.invalid", env=env, status=1).stderr
    assert "No Docker engine answers" in said
