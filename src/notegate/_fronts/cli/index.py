"""`index`: building now what would otherwise be built at the first search."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import structs

from notegate._base.change import Outdated
from notegate._base.errors import NotegateError
from notegate._engine.config import write_config
from notegate._engine.index import models
from notegate._engine.project import Project
from notegate._fronts.cli.parser import Parser
from notegate._fronts.cli.shell import Json, Shell

_ATTEMPTS = 5


def index_command(parser: Parser) -> None:
    parser.add_argument(
        "--semantic",
        action="store_true",
        help=f"download the model (the setting semanticModel, or {models.DEFAULT_MODEL}) and embed everything",
    )
    parser.set_defaults(run=_index)


def _index(shell: Shell) -> None:
    project = shell.owners_project()
    if shell.options.semantic:
        _set_up_model(project)
    for _ in range(_ATTEMPTS):
        with suppress(Outdated):
            return shell.show(project.build_index(semantic=shell.options.semantic), _lines)
    raise NotegateError("conflict", "Another program keeps changing the notes.", "Try again in a moment.")


def _set_up_model(project: Project) -> None:
    """The setting changes only once the model has been seen to run."""
    models.require_libraries()
    from notegate._engine.index.encoder import Encoder

    name = project.config.semantic_model or models.DEFAULT_MODEL
    if Path(name).expanduser().is_dir():
        name = str(Path(name).expanduser().resolve())
    try:
        Encoder(models.find_model(name, project.models_folder))
    except NotegateError as error:
        if not models.is_hub_name(name):
            hint = "Set `semanticModel` to such a folder, or to a model's name on Hugging Face."
            raise NotegateError("bad_argument", f"{name}: {error.message}", hint) from None
        models.download_model(name, project.models_folder)
        Encoder(models.find_model(name, project.models_folder))
    if name != project.config.semantic_model:
        write_config(project.folder, structs.replace(project.config, semantic_model=name))


def _lines(result: Json) -> Iterator[str]:
    yield f"Indexed: {result['indexed']:,}"
    if "model" in result:
        yield f"Embedded: {result['embedded']:,}, with {result['model']}"
