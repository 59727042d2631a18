"""Finding Tesseract, the program that reads scans."""

import sys

from notegate._base.programs import find_program

MOST_PAGES = 1000
PAGE_SECONDS = 60
_INSTALL = {"darwin": "brew install tesseract", "win32": "winget install UB-Mannheim.TesseractOCR"}


def find_tesseract() -> str | None:
    return find_program("tesseract")


def scan_notice() -> str:
    """For a source that is still only pictures."""
    if find_tesseract():
        return (
            f"All or part of this is a scan, and OCR has read no text from it (at most {MOST_PAGES} pages are tried). "
            "refresh_source tries again, and get_source_page shows a page."
        )
    command = _INSTALL.get(sys.platform, "sudo apt install tesseract-ocr")
    return f"All or part of this is a scan. To read it, install Tesseract (`{command}`), then run refresh_source."
