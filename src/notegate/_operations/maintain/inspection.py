"""What a query or a task would show a model. Nothing is sent."""

from typing import Annotated, Literal

from msgspec import Meta

from notegate._base.errors import NotegateError
from notegate._engine.operation import CONTENT, Result, operation
from notegate._engine.workspace import Workspace
from notegate._operations.maintain.diagram import DiagramType, diagram_prompt
from notegate._operations.maintain.research import research_prompt
from notegate._operations.maintain.retrieval import Passage, Retrieving, context_of
from notegate._operations.maintain.titles import title_prompt
from notegate._operations.shapes import Id, Name, Query


class InspectRetrieval(Retrieving):
    query: Annotated[Query, Meta(description="A topic; default: the title of `id`")] | None = None
    task: Literal["research_topic", "generate_from_titles", "generate_diagram"] = "research_topic"
    id: Annotated[Id, Meta(description="The note that the task is for")] | None = None
    folder: Name | None = None
    type: Annotated[DiagramType, Meta(description="For generate_diagram")] = "flowchart"
    section: Annotated[Name, Meta(description="For generate_diagram")] | None = None


class Inspection(Result):
    task: str
    query: str
    passages: list[Passage]
    context: str
    instructions: str  # this and `prompt` are all that the model would get
    prompt: str


@operation(
    "notes::search",
    "sources::search",
    may_raise=("notes::read", "sources::read"),
    tier="maintainer",
    output_tags=CONTENT,
)
def inspect_retrieval(workspace: Workspace, args: InspectRetrieval) -> Inspection:
    """Show the passages, scores, context and prompt that a query or a task would use. No model is called."""
    item = workspace.reader.open(args.id, "read") if args.id else None
    if args.task == "research_topic" and (query := args.query or (item.title if item else "")):
        passages, prompt = research_prompt(workspace, query, args, item.id if item else None, args.folder)
        return Inspection(args.task, query, passages, context_of(passages), *prompt)
    if item is None or args.query:
        hint = "Pass `query` or `id` for research_topic, and `id` alone for the other tasks."
        raise NotegateError("bad_argument", "The arguments do not say what to inspect.", hint)
    if args.task == "generate_diagram":
        text, prompt = diagram_prompt(workspace, item, args.type, args.section)
        return Inspection(args.task, item.title, [], text, *prompt)
    passages, prompt = title_prompt(workspace, item, args)
    return Inspection(args.task, item.title, passages, context_of(passages), *prompt)
