"""`imagekit run --network gateway` against the outside world, and an agent's turn through it."""

import re
import secrets
from urllib.parse import urlsplit

from imagekit import catalogue
from imagekit.catalogue.gateway import providers
from imagekit.catalogue.turn import read_turn
from imagekit.verify.turn.driver import fill
from imagekit.verify.turn.mock_provider import Script
from tests.support.launching import Host
from tests.support.repositories import write

# What each protocol adds to the provider's address. The mock would answer at any path that ends so.
PATHS = {
    "anthropic": "/v1/messages",
    "openai-chat": "/chat/completions",
    "openai-responses": "/responses",
    "gemini": r"/v1beta/models/[^/]+:(streamG|g)enerateContent",
}
# Cline's address is that of its whole service, and the models are under this path.
PATH_PREFIXES = {"CLINE_API_KEY": "/api/v1"}


def host_behind_gateway(containers, outside, folder, command="run"):
    """A `Host` whose gateway is on the outside world's networks, and trusts its CA."""
    options = [*outside.options, *(o for o in containers.options() if o != "--network=none")]
    arguments = [f"--docker-arg={option}" for option in options]
    host = Host(
        folder, command, "--network=gateway", "--home-volume", containers.volume(), *arguments
    )
    host.env |= {"IMAGEKIT_IMAGE": containers.image, "IMAGEKIT_CA_BUNDLE": str(outside.ca)}
    return host


def assert_turn_through_gateway(host, outside, agent, key_variable):
    """The recipe's way to name an address is left out, so only the launcher points the agent."""
    recipe = read_turn(catalogue.require(agent))
    provider = recipe.providers[key_variable]
    key, token = f"dummy-{secrets.token_hex(8)}", secrets.token_hex(8)
    values = {"prompt": "Run the check.", "scratch": "/workspace/scratch", "file": "proof"}
    values |= {"token": token, "command": f"echo {token} > /workspace/proof"}

    def without_addresses(texts):
        return {name: text for name, text in texts.items() if "$url" not in text}

    (host.project / "scratch").mkdir(exist_ok=True)
    (host.project / "proof").unlink(missing_ok=True)
    files = recipe.files | provider.files
    filled = fill(without_addresses(files), values)
    write(host.project, {path.removeprefix("/workspace/"): text for path, text in filled.items()})
    env = fill(without_addresses(recipe.env | provider.env), values)
    [upstream] = (each for each in providers().values() if key_variable in each.keys)
    if not upstream.url:
        env[upstream.variables[0]] = "https://api.test/v1"
    left_out = files.keys() - without_addresses(files).keys()
    pointing = () if left_out & set(provider.arguments) else provider.arguments
    arguments = [a for a in (*recipe.headless, *pointing, *provider.model) if "$url" not in a]
    options = [f"--env={name}={value}" for name, value in env.items()]
    calls = [call.model_dump() for call in recipe.calls]
    script = Script("Done.", fill(calls, values), fill(recipe.edit, values), token)

    outside.take_log("web")
    with outside.mock_provider(script) as requests:
        command = ("--", agent, *fill(arguments, values))
        result = host.launch("-e", key_variable, *options, *command, env={key_variable: key})
        said = result.stdout + result.stderr
        assert {tuple(request["credentials"]) for request in requests()} == {(key,)}, said
    assert (host.project / "proof").read_text().strip() == token, said
    assert key not in said

    address = urlsplit(upstream.url or env[upstream.variables[0]])
    seen = {(each["host"], urlsplit(each["path"]).path) for each in outside.take_log("web")}
    assert {name for name, _ in seen} == {address.netloc}, seen
    prefix = address.path + PATH_PREFIXES.get(key_variable, "")
    expected = re.compile(prefix + PATHS[provider.protocol])
    assert any(expected.fullmatch(path) for _, path in seen), seen
