"""The entry point inside the .mcpb bundle: the extension's settings, as options of `notegate mcp`."""

import json
import sys

from notegate import NotegateError, Policy
from notegate._base.files import write_atomic
from notegate._cli import main
from notegate._engine.gate.profiles import Profiles
from notegate._engine.home import Home

PROFILE = "claude-desktop"


def serve(vault_setting: str, apple_setting: str, changes_setting: str, review_setting: str = "false") -> int:
    # A setting that was left empty may arrive as its own placeholder.
    vault = None if not vault_setting or vault_setting.startswith("${") else vault_setting
    apple = apple_setting == "true"
    if vault is None and not apple:
        sys.exit("Choose a folder of notes, or Apple Notes, in the extension's settings.")
    try:
        folder = Home().select(vault=vault, apple=apple).folder
        profiles = Profiles(folder / "profiles")
        if PROFILE not in profiles.names():
            profiles.save(PROFILE, profiles.get("default").with_limits())
    except NotegateError as error:
        sys.exit(str(error))
    options = [f"--vault={vault}"] * (vault is not None) + ["--apple"] * apple
    if review_setting == "true":
        # It narrows the profile, which stays as it is for the day when the setting is turned off.
        write_atomic(policy := folder / "review-policy.json", json.dumps(Policy.preset("review").to_json()).encode())
        options.append(f"--policy={policy}")
    elif changes_setting != "true":
        options.append("--allow=NotesRead,SourcesRead")
    return main([*options, "--profile", PROFILE, "mcp", "--console"])


if __name__ == "__main__":
    sys.exit(serve(*sys.argv[1:]))
