"""`export` and `notemd`: the contracts of Notegate and of the Notemd plugin, as files."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from notegate._base.errors import NotegateError
from notegate._base.files import write_atomic
from notegate._engine.providers.redaction import MASK, redacted_url
from notegate._fronts.cli.parser import Parser
from notegate._fronts.cli.shell import Json, Shell, UsageError, print_json, table
from notegate._fronts.notemd.discovery import discover
from notegate._fronts.notemd.documents import MANIFEST, PROFILES, SURFACE

_DOCUMENTS = ("public-surface", "invocation-contract", "capability-manifest", "provider-profiles-redacted")


def export_command(parser: Parser) -> None:
    parser.add_argument("document", choices=_DOCUMENTS)
    add_out_option(parser)
    parser.set_defaults(run=_export)


def add_out_option(parser: Parser) -> None:
    parser.add_argument("--out", metavar="FILE", help="instead of a file in the project's folder; - prints it")


def _export(shell: Shell) -> None:
    name = shell.options.document
    document = shell.call(f"export_{name.replace('-', '_')}", {})
    if path := write_document(shell, name, document):
        shell.show({"outputPath": str(path), "invocationId": document["invocationId"]}, lambda _: [str(path)])


def write_document(shell: Shell, name: str, document: Json, *, mode: int = 0o666) -> Path | None:
    """Write to where --out says, and return the path unless that was standard output."""
    if shell.options.out == "-":
        print_json(document, pretty=True)
        return None
    if shell.options.out is None:
        path = shell.owners_project().folder / "exports" / f"{name}.json"
        path.parent.mkdir(exist_ok=True)
    else:
        given = Path(shell.options.out).expanduser()
        path = given.resolve()
        # Renaming over a device such as /dev/null would replace the device.
        if not path.parent.is_dir() or (given.exists() and not given.is_file()):
            raise UsageError(f"{path} cannot be a file.", "Name a file in a folder that exists, or - to print.")
    write_atomic(path, msgspec.json.format(msgspec.json.encode(document)) + b"\n", mode=mode)
    return path


def notemd_command(parser: Parser) -> None:
    parser.add_argument("action", choices=["discover"], help="run the plugin's four exports, and keep the evidence")
    parser.add_argument("--obsidian", metavar="FILE", default="obsidian", help="the executable, if not on the PATH")
    parser.add_argument("--config-dir", metavar="NAME", help="the vault's config folder; found unless given")
    parser.add_argument("--timeout", metavar="SECONDS", type=float, default=10, help="for each step (default 10)")
    add_out_option(parser)
    parser.set_defaults(run=_discover)


def _discover(shell: Shell) -> None:
    options, vault = shell.options, shell.owners_project().config.vault
    if not 0 < options.timeout <= 3600:
        raise UsageError("The timeout is out of range.", "Give a number of seconds up to 3600.")
    if vault is None:
        raise NotegateError("unsupported", "This project has no vault.", "Pass --vault DIR.")
    found = discover(Path(vault), options.obsidian, options.config_dir, options.timeout)
    profiles = found.exports[PROFILES.name].document
    profiles["providers"] = [_without_secrets(profile) for profile in profiles["providers"]]
    evidence = msgspec.to_builtins(found)

    def lines(_: Json) -> Iterator[str]:
        public, every = (found.exports[export.name].document["commands"] for export in (SURFACE, MANIFEST))
        yield f"Notemd {found.plugin_version} in {found.config_dir}: {len(public)} of {len(every)} commands are public."
        yield from table((command["id"], command["sideEffectClass"]) for command in public)
        yield f"The evidence is in {path}"

    if path := write_document(shell, "notemd-discovery", evidence):
        shell.show({"outputPath": str(path), **evidence}, lines)


def _without_secrets(profile: Json) -> Json:
    """The plugin's own redaction keeps six characters of the key, and the host."""
    kept: Json = {key: profile[key] for key in ("name", "model", "temperature") if key in profile}
    return {
        **kept,
        "apiKey": MASK if profile.get("apiKey") else "",
        "baseUrl": redacted_url(profile.get("baseUrl", "")),
    }
