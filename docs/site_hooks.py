"""MkDocs hooks: renew the reference, and bring in the files outside docs/ that pages link to.

The pages link by their paths in the repository, so that they also read well as plain Markdown.
"""

import os
import posixpath
import re
import subprocess
import sys
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page
from nbconvert import MarkdownExporter

ROOT = Path(__file__).resolve().parents[1]
_RELATIVE_LINK = re.compile(r"(?<=\]\()(?!\w+:)[^)#\s]+")


def on_pre_build(config: MkDocsConfig) -> None:
    subprocess.run([sys.executable, "-m", "docs.build_reference"], cwd=ROOT, check=True)


def on_files(files: Files, config: MkDocsConfig) -> Files:
    linked = {
        (page.parent / link).resolve()
        for page in (ROOT / "docs").rglob("*.md")
        for link in _RELATIVE_LINK.findall(page.read_text(encoding="utf-8"))
    }
    for path in sorted({*linked, *ROOT.glob("notebooks/*.ipynb"), ROOT / "CHANGELOG.md"}):
        if path.is_file() and not path.is_relative_to(ROOT / "docs"):
            for uri, content in _site_files(path).items():
                files.append(File.generated(config, uri, content=content))
    return files


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    uri = page.file.src_uri
    folder = (ROOT / ("" if page.file.generated_by else "docs") / uri).parent

    def on_site(link: re.Match) -> str:
        return posixpath.relpath(_uri(folder / link[0]), posixpath.dirname(uri) or ".")

    return _RELATIVE_LINK.sub(on_site, markdown)


def _uri(path: Path) -> str:
    """Where a file of the repository is on the site."""
    name = Path(os.path.relpath(path, ROOT)).as_posix().removeprefix("docs/")
    return re.sub(r"\.ipynb$", ".md", name)


def _site_files(path: Path) -> dict[str, str | bytes]:
    if path.suffix != ".ipynb":
        return {_uri(path): path.read_bytes()}
    text, made = MarkdownExporter().from_filename(str(path), {"output_files_dir": path.stem})
    return {_uri(path): text} | {_uri(path.parent / name): x for name, x in made["outputs"].items()}
