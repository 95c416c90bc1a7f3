"""`imagekit build`: what reaches the image, what does not, and how it fails."""

import json
import os
import re
import shutil

import pytest

from imagekit import contract
from imagekit.site import Site
from tests.support.commands import (
    IMAGEKIT,
    ROOT,
    build_image,
    docker,
    image_id,
    imagekit,
    layers,
    one_build_at_a_time,
)
from tests.support.mirror import PASSWORD, refusing_host, serve_mirror
from tests.support.terminal import terminal

TYPED = {
    "NO": "no",
    "DECIMAL": "1.10",
    "OCTAL": "022",
    "DOLLARS": "a$b ${HOME} $(id) `id`",
    "QUOTES": 'it\'s "so" \\" \\',
    "ACCENTS": "été 中文",
    "SPACES": "  # a\tb  ",
    "HEREDOC": "<<EOF",
    "EMPTY": "",
}


def sources(containers):
    """Where apt, npm and pip fetch from by default, as they say themselves."""
    apt = containers.sh("cat /etc/apt/sources.list /etc/apt/sources.list.d/* 2>/dev/null || true")
    pip = "python3 -c 'from pip._internal.models.index import PyPI; print(PyPI.simple_url)'"
    return {
        "/debian": re.search(r"^[^#\n]*?(http\S+/debian)\s", apt, re.M)[1],
        "/debian-security": re.search(r"^[^#\n]*?(http\S+/debian-security)\s", apt, re.M)[1],
        "/npm": containers.sh("npm config get registry").rstrip("/"),
        "/pypi": containers.sh(pip),
    }


def test_a_spec_with_its_own_packages_env_and_labels(tmp_path, containers_of, full_image):
    spec = {"agents": ["gemini"], "packages": ["tree"]}
    spec["env"] = {**TYPED, "GEMINI_API_KEY_FILE": "/run/secrets/gemini"}
    spec["labels"] = {f"test.{name}": value for name, value in TYPED.items()}
    tag = build_image(tmp_path, json.dumps(spec, ensure_ascii=False), "imagekit-test:custom")
    containers = containers_of(tag)
    assert containers.sh("tree --version", "-e=GEMINI_API_KEY_FILE=").startswith("tree v")
    environment = json.loads(containers.sh("jq -n env", "-e=GEMINI_API_KEY_FILE="))
    assert {name: environment[name] for name in TYPED} == TYPED
    labels = json.loads(docker("image", "inspect", "-f", "{{json .Config.Labels}}", tag).stdout)
    assert spec["labels"].items() <= labels.items()

    # Another OS layer leaves the agent's layer as it is.
    assert layers(tag)[0] != layers(full_image)[0]
    assert layers(tag)[-2] in layers(full_image)


@pytest.mark.slow
def test_two_cold_builds_give_one_digest_though_one_goes_through_mirrors(tmp_path, slim):
    """So the site settings work, and leave no trace in any file, the config or the history."""
    (tmp_path / "imagekit.yaml").write_text("agents: [gemini, {name: cowsay, pypi: cowsay==6.1}]")

    def cold_build(folder, env):
        result = imagekit(
            "build",
            "--no-cache",
            "--json",
            "--verbose",
            "--tag=imagekit-test:cold",
            cwd=folder,
            env=env,
        )
        assert PASSWORD not in result.stdout + result.stderr
        return json.loads(result.stdout)["digest"]

    direct = cold_build(tmp_path, {})

    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    for name in ("imagekit.yaml", "imagekit.lock"):
        shutil.copy(tmp_path / name, elsewhere)
    routes = sources(slim)
    routes["/node"] = os.environ.get("IMAGEKIT_NODESOURCE_URL", "https://deb.nodesource.com")
    with serve_mirror(routes) as mirror:
        site = {
            "IMAGEKIT_APT_MIRROR": f"{mirror.url}/debian",
            "IMAGEKIT_NPM_REGISTRY": f"{mirror.url}/npm",
            "IMAGEKIT_PYPI_INDEX": f"{mirror.url}/pypi",
            "IMAGEKIT_NODESOURCE_URL": f"{mirror.url}/node",
            "IMAGEKIT_BUILD_NETWORK": "host",
        }
        mirrored = cold_build(elsewhere, site)
    assert mirror.served == routes.keys()
    assert mirrored == direct


@pytest.mark.slow
def test_refresh_asks_debian_again_and_a_proxy_reaches_the_build(tmp_path, slim):
    archives = [source for start, source in sources(slim).items() if start.startswith("/debian")]
    with serve_mirror({source: source for source in archives}) as proxy:
        env = {"HTTP_PROXY": proxy.url, "NO_PROXY": "127.0.0.1", "IMAGEKIT_BUILD_NETWORK": "host"}
        build_image(tmp_path, "agents: []", "imagekit-test:refreshed", env=env)
        assert proxy.served == set()
        said = imagekit(
            "build", "--refresh", "--tag=imagekit-test:refreshed", cwd=tmp_path, env=env
        ).stderr
    assert proxy.served == set(archives)
    assert "contract-packages: install-packages: cached" in said
    assert "os-packages: install-packages: done" in said


def test_no_build_tool_cache_or_site_setting_is_left(full):
    script = """
        set +e
        ls -d /build /agent /out /opt/uv /run/secrets /tmp/* /var/cache/npm /var/cache/uv
        command -v gpg
        command -v uv
        grep -rli nodesource /etc
        true
    """
    assert full.sh_as_root(script) == ""
    assert "IMAGEKIT_" not in docker("history", "--no-trunc", full.image).stdout


def test_apt_stays_on_the_bases_own_release(slim):
    codename = slim.sh(". /etc/os-release; echo $VERSION_CODENAME")
    show = "cat /etc/apt/sources.list /etc/apt/sources.list.d/* 2>/dev/null | grep -v ^#"
    assert f" {codename}-security" in slim.sh(show)
    assert " stable" not in slim.sh(show)


def test_the_official_images_form_of_sources_gets_its_release_and_a_mirror(slim):
    script = """
        rm -f /etc/apt/sources.list
        printf '%s\\n' 'URIs: http://a.invalid/debian' 'Suites: stable stable-updates' \\
            'URIs: http://a.invalid/debian-security' 'Suites: stable-security' \\
            >/etc/apt/sources.list.d/debian.sources
        bash -c 'source /build/common.sh; cat $scratch/sources/debian.sources' |
            sed "s/$(. /etc/os-release; echo $VERSION_CODENAME)/CODENAME/g"
    """
    options = (f"-v={ROOT}/templates/build:/build:ro", "-e=SOURCE_DATE_EPOCH=1")
    printed = slim.sh_as_root(script, *options, "-e=IMAGEKIT_APT_MIRROR=http://b.invalid/mirror")
    assert printed.splitlines() == [
        *("URIs: http://b.invalid/mirror", "Suites: CODENAME CODENAME-updates"),
        *("URIs: http://b.invalid/mirror-security", "Suites: CODENAME-security"),
    ]


@pytest.mark.slow
def test_plain_buildx_builds_the_rendered_folder_and_never_sees_the_keys(tmp_path, slim_image):
    (tmp_path / "imagekit.yaml").write_text("agents: []")
    imagekit("render", cwd=tmp_path)
    folder = tmp_path / "rendered"
    for name in ("agents.env", ".env", "compose/env-file/agents.env", "compose/env-file/.env"):
        (folder / name).write_text("KEY=dummy")
    site = Site.from_environment(os.environ)
    (tmp_path / "site").write_text(f"\n{site.as_shell()}", "utf-8-sig", newline="\r\n")
    options = [f"--secret=id=site,src={tmp_path}/site", f"--network={site.network or 'default'}"]
    options += [f"--secret=id=ca,src={site.ca_bundle}"] if site.ca_bundle else []
    docker("buildx", "build", *options, "--load", "--tag=imagekit-test:plain", folder)
    assert layers("imagekit-test:plain")[0] == layers(slim_image)[0]
    imagekit("verify", "imagekit-test:plain")

    docker(
        "buildx",
        "build",
        "-f-",
        f"--output={tmp_path}/sent",
        folder,
        stdin="FROM scratch\nCOPY . /",
    )
    assert [path.name for path in (tmp_path / "sent").iterdir()] == ["context"]


def test_a_build_reports_in_plain_lines_and_as_json(tmp_path, slim_image):
    (tmp_path / "imagekit.yaml").write_text("agents: []")
    tags = ["imagekit-test:one", "imagekit-test:two"]
    result = imagekit("build", "--json", *(f"--tag={tag}" for tag in tags), cwd=tmp_path)
    built = json.loads(result.stdout)
    assert (built["tags"], built["agents"]) == (tags, {})
    assert built["size"] > 100_000_000
    assert (
        docker("image", "inspect", "-f", "{{.Id}}", *tags).stdout.split() == [built["digest"]] * 2
    )
    assert "os: finish-os: cached\n" in result.stderr
    assert "\x1b" not in result.stderr


@pytest.mark.slow
def test_on_a_terminal_a_running_step_is_shown_live(tmp_path, slim_image):
    (tmp_path / "imagekit.yaml").write_text("agents: []")
    command = (*IMAGEKIT, "build", "--refresh", "--tag=imagekit-test:refreshed")
    env = {**os.environ, "TERM": "xterm"}
    with one_build_at_a_time(), terminal(*command, cwd=tmp_path, env=env) as screen:
        screen.wait_for("os-packages: install-packages")
        assert "os-packages: install-packages: done" not in screen.text
        screen.wait_for("agents  none")
        assert re.search(r"^digest  sha256:[0-9a-f]{64}\nsize +\d+ MB$", screen.text, re.M)


def failure(tmp_path, spec, **options):
    (tmp_path / "imagekit.yaml").write_text(f"agents: []\n{spec}")
    message = imagekit("build", "--tag=imagekit-test:no", cwd=tmp_path, status=1, **options).stderr
    lines = message[message.index("error: ") :].splitlines()
    assert len(lines) <= 16
    return lines


def test_a_failed_step_is_named_with_its_output_and_the_next_step(tmp_path):
    first, *detail, last = failure(tmp_path, "packages: [no-such-package]")
    assert first == "error: The build failed at os-packages: install-packages."
    assert "  E: Unable to locate package no-such-package" in detail
    assert last == "Check `packages:` in the spec."


def test_an_unreachable_registry_says_the_next_step(tmp_path):
    with refusing_host() as host:
        assert (
            "The base image could not be pulled"
            in failure(tmp_path, f"base: {host}/{contract.BASE}")[-1]
        )


def test_no_buildx_says_the_next_step(tmp_path):
    # A plugin that cannot start hides any that the system has.
    (tmp_path / "config/cli-plugins").mkdir(parents=True)
    (tmp_path / "config/cli-plugins/docker-buildx").touch()
    host = docker("context", "inspect", "-f", "{{.Endpoints.docker.Host}}").stdout.strip()
    env = {"DOCKER_CONFIG": tmp_path / "config", "DOCKER_HOST": host}
    cause, next_step = failure(tmp_path, "", env=env)
    assert cause == "error: Docker has no buildx."
    assert next_step.startswith("Install")


@pytest.mark.slow
def test_the_current_context_is_followed(tmp_path, slim_image):
    host = docker("context", "inspect", "-f", "{{.Endpoints.docker.Host}}").stdout.strip()
    env = {"DOCKER_CONFIG": tmp_path / "config", "DOCKER_HOST": None}
    plugins = json.loads(docker("info", "-f", "{{json .ClientInfo.Plugins}}").stdout)
    (tmp_path / "config/cli-plugins").mkdir(parents=True)
    for plugin in plugins:
        (tmp_path / f"config/cli-plugins/docker-{plugin['Name']}").symlink_to(plugin["Path"])
    docker("context", "create", "chosen", f"--docker=host={host}", env=env)
    docker("context", "use", "chosen", env=env)
    (tmp_path / "imagekit.yaml").write_text("agents: []")
    built = json.loads(
        imagekit("build", "--json", "--tag", slim_image, cwd=tmp_path, env=env).stdout
    )
    assert built["digest"] == image_id(slim_image)


@pytest.mark.parametrize("name", ["sources.list", "sources.list.d/debian.sources"])
def test_apt_sends_a_password_that_is_percent_encoded(slim, name):
    source = {
        "sources.list": "deb http://a.invalid/debian x main",
        "sources.list.d/debian.sources": "Types: deb\nURIs: http://a.invalid/debian\nSuites: x/",
    }[name]
    script = f"""
        rm -f /etc/apt/sources.list /etc/apt/sources.list.d/*
        echo '{source}' >/etc/apt/{name}
        node -e 'require("http").createServer((request, response) => {{
            console.log(atob(request.headers.authorization.slice(6)))
            response.writeHead(404).end()
        }}).listen(8000, () => require("child_process").exec(process.argv[1], () => process.exit()))
        ' 'bash -c "source /build/common.sh; apt_update"'
    """
    options = (f"-v={ROOT}/templates/build:/build:ro", "-e=SOURCE_DATE_EPOCH=1")
    mirror = "-e=IMAGEKIT_APT_MIRROR=http://bob:Pw%2Fx%20%2541@127.0.0.1:8000/debian"
    assert set(slim.sh_as_root(script, *options, mirror).splitlines()) == {"bob:Pw/x %41"}


@pytest.mark.slow
def test_a_proxy_on_loopback_says_the_next_step(tmp_path, slim_image):
    with refusing_host() as host:
        env = {"HTTP_PROXY": f"http://imagekit:dummy@{host}"}
        env |= dict.fromkeys(("NO_PROXY", "no_proxy", "IMAGEKIT_BUILD_NETWORK"))
        lines = failure(tmp_path, "packages: [ed]", env=env)
    assert lines[-1].startswith("HTTP_PROXY names this host's loopback")
    assert "IMAGEKIT_BUILD_NETWORK=host" in lines[-1]
