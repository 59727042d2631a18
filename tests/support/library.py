"""Putting sources into a library."""

from support import wait_for, write_files


def ended(gate, job_id):
    return wait_for(lambda: (job := gate.job_status(job_id).unwrap()).state != "processing" and job, seconds=90)


def add_pdf(gate, folder_on_disk, data, name="paper.pdf", **arguments):
    """The source once its text is extracted."""
    write_files(folder_on_disk, {name: data})
    added = gate.add_source_pdf(str(folder_on_disk / name), **arguments).unwrap()
    ended(gate, added.job_id)
    return gate.get_source(added.id).unwrap()


def bib_entry(key, title, kind="article", **fields):
    fields = {"title": title, "author": "Lovelace, Ada", "year": 2021, **fields}
    return f"@{kind}{{{key},\n" + "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items()) + "}\n"


def import_text(gate, folder_on_disk, text, **arguments):
    write_files(folder_on_disk, {"library.bib": text})
    return gate.import_bibliography(str(folder_on_disk / "library.bib"), **arguments).unwrap()


def sources_of(gate, **arguments):
    return gate.list_sources(**arguments).unwrap().sources


def write_ignore_file(home, text):
    (project,) = (home / "projects").iterdir()
    write_files(project, {"library/.aiignore": text})
