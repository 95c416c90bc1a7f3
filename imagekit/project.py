"""A spec with the lock beside it: where `render`, `lock` and `build` start."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from imagekit.errors import ImagekitError
from imagekit.flock import locked_path
from imagekit.folder import Files
from imagekit.lock.format import Lock, lock_path, read_lock, write_lock
from imagekit.lock.pins import (
    Pins,
    describe,
    find_agent,
    leftovers,
    mismatches,
    pins_for,
)
from imagekit.lock.plan import Upgrade
from imagekit.lock.resolve import Resolver
from imagekit.lock.update import updated_lock
from imagekit.messages import warn
from imagekit.render.project_files import rendered_files
from imagekit.spec import Spec, load_spec


@dataclass(frozen=True)
class Project:
    spec: Spec
    lock_path: Path
    lock: Lock | None
    # The lock that `relock` started from, which another command may have written since `load`.
    former_lock: Lock | None = field(default=None, compare=False, kw_only=True)

    @classmethod
    def load(cls, spec_path: Path | None = None) -> "Project":
        path = lock_path(spec_path)
        return cls(load_spec(spec_path), path, read_lock(path))

    @cached_property
    def pins(self) -> Pins:
        """Raises if an entry is not locked, or names something that its lock entry lacks."""
        return pins_for(self.spec, self.lock)

    def shipped_pins(self) -> Lock:
        """The shipped lock, cut down to the agents of this spec."""
        found = {agent.name: find_agent(agent, None) for agent in self.spec.agents}
        return Lock(agents={name: locked for name, locked in found.items() if locked})

    def lock_problems(self) -> list[str]:
        """Why the lock beside the spec, or else the shipped one, does not match the spec."""
        if self.lock:
            return mismatches(self.spec, self.lock)
        unlocked = (agent for agent in self.spec.entries if not find_agent(agent, None))
        return [f"the shipped lock lacks {describe(agent)}" for agent in unlocked]

    def require_matching_lock(self, *, exactly: bool = False) -> None:
        """With `exactly`, an agent that the spec does not list is a mismatch too."""
        extra = leftovers(self.spec, self.lock) if exactly and self.lock else []
        if problems := self.lock_problems() + extra:
            raise ImagekitError(
                f"The lock does not match the spec: {'; '.join(problems)}.", "Run `imagekit lock`."
            )
        _ = self.pins

    def relock(
        self, resolver: Resolver, upgrade: Upgrade | None = None, *, agents_only: bool = False
    ) -> "Project":
        """Resolve, and only then replace the file, so that a failure leaves the old lock intact.

        The specs of one folder share the file, so commands take turns, and each reads it again.
        """
        with locked_path(self.lock_path.resolve().parent, what=str(self.lock_path)):
            current = read_lock(self.lock_path) or self.lock
            lock = updated_lock(
                self.spec, current, upgrade or Upgrade(), resolver, agents_only=agents_only
            )
            if current:
                lock = lock.with_entries_of(current, _written_since(self.lock, current))
            relocked = replace(self, lock=lock, former_lock=current)
            relocked.require_matching_lock()
            if lock != current:
                write_lock(self.lock_path, lock)
        if not (upgrade and upgrade.only_add) and (kept := leftovers(self.spec, lock)):
            warn(f"{'; '.join(kept)}. Another command wrote that meanwhile, so it stays.")
        return relocked

    def render(self, *, link: bool = True) -> Files:
        files = rendered_files(self.spec, self.pins, self.lock_path.parent, link=link)
        if problems := self.lock_problems():
            warn(f"{'; '.join(problems)}. Run `imagekit lock`.")
        if self.spec.files and not self.spec.expanded.commands:
            warn("the spec has `files` but no `hooks`, so they are left out of the image.")
        return files


def _written_since(old: Lock | None, new: Lock) -> list[str]:
    """The entries that another command wrote while this one was running."""
    before = old.entries if old else {}
    return [name for name, entry in new.entries.items() if entry != before.get(name)]
