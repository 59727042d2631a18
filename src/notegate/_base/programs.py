"""Finding the programs that the owner has installed."""

import os
import shutil
import sys

# A program that is started from the desktop does not have these on its PATH.
_USUAL_FOLDERS = {
    "darwin": "/opt/homebrew/bin:/usr/local/bin",
    "win32": r"C:\Program Files\Tesseract-OCR;C:\Program Files\Pandoc",
}


def find_program(name: str) -> str | None:
    folders = filter(None, (os.environ.get("PATH"), _USUAL_FOLDERS.get(sys.platform)))
    found = shutil.which(name, path=os.pathsep.join(folders))
    return found if found and os.path.isabs(found) else None  # never one in the current folder
