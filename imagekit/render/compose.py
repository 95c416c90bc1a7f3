"""The two compose examples, one for each way to authenticate."""

from imagekit import catalogue
from imagekit.render import templates
from imagekit.render.folder import File, text_file
from imagekit.spec import Spec

PATTERNS = ("env-file", "host-state")


def state_mounts(spec: Spec) -> tuple[catalogue.Agent, list[catalogue.Agent]]:
    """The agent whose folder host-state always binds, and those that have an overlay file."""
    everyone = list(catalogue.agents().values())
    baked = {agent.name for agent in spec.agents}
    primary = next((agent for agent in everyone if agent.name in baked), everyone[0])
    return primary, [agent for agent in everyone if agent is not primary]


def first_command(spec: Spec) -> str:
    """What a new user runs in the container first."""
    return spec.agents[0].name if spec.agents else "as-agent bash"


def project_name(spec: Spec) -> str:
    return spec.name.replace(".", "-")


def compose_files(spec: Spec) -> dict[str, File]:
    primary, overlays = state_mounts(spec)
    texts = {".gitignore": templates.render("compose/gitignore.j2")}
    for pattern in PATTERNS:
        texts[f"{pattern}/workspace/.gitkeep"] = ""
        texts[f"{pattern}/compose.yaml"] = templates.render(
            f"compose/{pattern}.yaml.j2",
            spec=spec,
            pattern=pattern,
            project=project_name(spec),
            first_command=first_command(spec),
            primary=primary,
            overlays=overlays,
        )
    for agent in overlays:
        texts[f"host-state/{agent.name}.yaml"] = templates.render(
            "compose/overlay.yaml.j2", agent=agent
        )
    keys = {
        key: [agent.name for agent in catalogue.agents().values() if key in agent.keys]
        for key in catalogue.key_variables()
    }
    texts["env-file/agents.env.example"] = templates.render(
        "compose/agents.env.example.j2", keys=keys
    )
    return {f"compose/{name}": text_file(text) for name, text in texts.items()}
