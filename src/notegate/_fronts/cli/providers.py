"""`provider`: the models that maintainer operations may call."""

import getpass
import sys
from collections.abc import Iterable

import msgspec
from msgspec import structs

from notegate._engine.providers.keys import Keys, clean_key
from notegate._engine.providers.profiles import KINDS, Provider, Providers, parse_provider
from notegate._fronts.cli.export import write_document
from notegate._fronts.cli.parser import Parser
from notegate._fronts.cli.shell import Json, Shell, UsageError, json_input, table

_SETTINGS = (
    ("--model", "model", "MODEL", "as the provider names it"),
    ("--base-url", "baseUrl", "URL", "instead of the kind's usual address"),
    ("--temperature", "temperature", "T", "left to the provider unless given"),
    ("--max-tokens", "maxTokens", "N", "the longest reply (default 4096)"),
    ("--timeout", "timeoutSeconds", "SECONDS", "for one reply (default 120)"),
)


def provider_command(parser: Parser) -> None:
    parser.set_defaults(run=_list)
    parser.action("list", "list the providers", _list)

    change = parser.action("set", "add a provider, or change one", _set)
    change.add_argument("name")
    change.add_argument("--kind", choices=list(KINDS), help="default: the name if it is one of these, else openai")
    for flag, field, value, text in _SETTINGS:
        change.add_argument(flag, dest=field, metavar=value, help=text)
    key = change.add_mutually_exclusive_group()
    key.add_argument("--key-env", metavar="VARIABLE", help="the environment variable that holds the key")
    key.add_argument("--key", action="store_true", help="ask for the key, or read it from a pipe, into the keyring")

    remove = parser.action("remove", "remove a provider, and its key from the keyring", _remove)
    remove.add_argument("name")

    test = parser.action("test", "ask the model for one word; no note is sent", _test)
    test.add_argument("name", nargs="?")

    export = parser.action("export", "write the providers with their keys, for another machine", _export)
    export.add_argument("--out", metavar="FILE", required=True, help="only you can read it; - prints it")

    load = parser.action("import", "add the providers of such a file", _import)
    load.add_argument("input_file", metavar="FILE")


def _stores(shell: Shell) -> tuple[Providers, Keys]:
    project = shell.owners_project()
    return Providers(project.folder), Keys(project.config.project_id)


def _row(provider: Provider) -> Json:
    key = f"${provider.api_key_env}" if provider.api_key_env else "keyring" if provider.in_keyring else "no key"
    return {"name": provider.name, "api": provider.api, "host": provider.host, "model": provider.model, "key": key}


def _show(shell: Shell, providers: list[Provider]) -> None:
    def lines(result: Json) -> Iterable[str]:
        rows = [list(row.values()) for row in result["providers"]]
        return table(rows) if rows else ["No providers yet; see `notegate provider set --help`."]

    shell.show({"providers": [_row(provider) for provider in providers]}, lines)


def _list(shell: Shell) -> None:
    _show(shell, _stores(shell)[0].all())


def _set(shell: Shell) -> None:
    options = shell.options
    providers, keys = _stores(shell)
    earlier = providers.find(options.name)
    fields: Json = msgspec.to_builtins(earlier) if earlier else {"name": options.name}
    if options.kind or not earlier:
        kind = options.kind or options.name.lower()
        if kind not in KINDS and options.baseUrl is None:
            raise UsageError("Nothing says where this provider is.", "Pass --kind or --base-url.")
        fields["api"], fields["baseUrl"], _ = KINDS.get(kind, KINDS["openai"])
    fields |= {field: value for _, field, _, _ in _SETTINGS if (value := getattr(options, field)) is not None}
    if "model" not in fields:
        raise UsageError("A new provider needs a model.", "Pass --model.")
    if options.key or options.key_env is not None:
        provider = parse_provider({**fields, "apiKeyEnv": options.key_env, "inKeyring": options.key})
    else:
        provider = parse_provider(fields)
        if earlier is None or earlier.host != provider.host:  # a key is for one host
            usual = (variable for _, url, variable in KINDS.values() if provider.base_url.rstrip("/") == url)
            provider = structs.replace(provider, api_key_env=next(usual, None), in_keyring=False)
    if options.key:
        keys.store(provider, clean_key(getpass.getpass("Key: ") if sys.stdin.isatty() else sys.stdin.readline()))
    elif earlier and earlier.in_keyring and not provider.in_keyring:
        keys.forget(earlier)
    providers.save(provider)
    _show(shell, [provider])


def _remove(shell: Shell) -> None:
    providers, keys = _stores(shell)
    provider = providers.choose(shell.options.name)
    if provider.in_keyring:
        keys.forget(provider)
    providers.remove(provider)
    shell.show({"removed": provider.name}, lambda _: ["Removed."])


def _test(shell: Shell) -> None:
    result = shell.call("check_provider", {"provider": shell.options.name})
    shell.show(result, lambda _: [f"{result['model']} answered: {result['reply']}"])


def _export(shell: Shell) -> None:
    if path := write_document(shell, "provider-profiles", shell.call("export_provider_profiles", {}), mode=0o600):
        shell.show({"outputPath": str(path)}, lambda _: [f"{path} may hold keys; keep it private."])


def _import(shell: Shell) -> None:
    shell.options.input = None
    result = shell.call("import_provider_profiles", json_input(shell.options))
    shell.show(result, lambda _: [f"{how.capitalize()} {name}." for how, names in result.items() for name in names])
