"""An mdBook preprocessor for the files outside docs/.

The manual's links are written for a forge, where `../CHANGELOG.md` is a file. A site has only its
own pages, so this moves the chapters from the repository's root in beside the others and rewrites
the links to match. A link to any other file, such as source code, becomes plain text.
"""

import json
import posixpath
import re
import sys

# The page that each file of the repository's root becomes.
ROOT_PAGES = {"README.md": "index.md", "CHANGELOG.md": "changelog.md", "LICENSE": "license.md"}
RELATIVE_LINK = re.compile(r"\[([^][]*)\]\(([^):#]+)(#[^)]*)?\)")


def site_path(folder: str, path: str) -> str | None:
    """Return where the site has the file at `path` from `folder`, if it has that file."""
    path = posixpath.normpath(posixpath.join(folder, path))
    return path.removeprefix("docs/") if path.startswith("docs/") else ROOT_PAGES.get(path)


def rewrite_links(text: str, folder: str) -> str:
    """Return the Markdown of a file in `folder`, with its links as the site needs them."""

    def rewrite(link: re.Match[str]) -> str:
        label, path, anchor = link.groups("")
        target = site_path(folder, path)
        return f"[{label}]({target}{anchor})" if target else label

    return RELATIVE_LINK.sub(rewrite, text)


def main() -> None:
    """Read the book from mdBook on stdin, and write it back with its paths and links changed."""
    if sys.argv[1:2] == ["supports"]:
        return
    _, book = json.load(sys.stdin.buffer)
    for chapter in (item["Chapter"] for item in book["items"] if "Chapter" in item):
        folder = posixpath.join("docs", posixpath.dirname(chapter["path"]))
        chapter["content"] = rewrite_links(chapter["content"], folder)
        chapter["path"] = site_path("docs", chapter["path"])
    json.dump(book, sys.stdout)


if __name__ == "__main__":
    main()
