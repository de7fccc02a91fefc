"""Settings that follow from the repository's address and the package's version."""

import re
from typing import Any

from sphinx.errors import ConfigError

import quadrat


def apply(app: Any, config: Any) -> None:
    config.version = config.release = quadrat.__version__
    if config.html_baseurl:
        config.html_baseurl = config.html_baseurl.rstrip("/") + "/"
    options = config.html_theme_options
    address = options["repository_url"] = options["repository_url"].rstrip("/").removesuffix(".git")
    if not address:
        options["launch_buttons"] = {}
        return
    github = re.fullmatch(r"https://github\.com/([\w.-]+)/([\w.-]+)", address)
    if not github:
        raise ConfigError(f"repository.url must be https://github.com/OWNER/NAME; got {address}")
    host = f"{github[1].lower()}.github.io"
    pages = f"https://{host}/" if github[2].lower() == host else f"https://{host}/{github[2]}/"
    config.html_baseurl = config.html_baseurl or pages
    options.update(use_repository_button=True, use_source_button=True)
    options["launch_buttons"] = {
        "binderhub_url": "https://mybinder.org",
        "notebook_interface": "jupyterlab",
    }


def drop_unused_scripts(app: Any, page: str, template: str, context: Any, doctree: Any) -> None:
    """Jupyter Book always loads Thebe, which refers to a CDN. The site must stand alone."""
    for key in ("script_files", "css_files"):
        context[key][:] = [
            asset
            for asset in context[key]
            if "thebe" not in f"{asset.filename}{asset.attributes}".lower()
        ]


def offer_source(app: Any, page: str, template: str, context: Any, doctree: Any) -> None:
    """Drop the download of a page whose source only points at the package's docstrings."""
    if page.startswith("book/reference/"):
        for menu in context.get("header_buttons", []):
            if menu.get("label") == "download-buttons":
                menu["buttons"] = [button for button in menu["buttons"] if "url" not in button]


def hide_private_arguments(app: Any, what: str, *details: Any) -> tuple[str, None] | None:
    """Results are made by functions, so their constructors are no part of the manual."""
    signature = details[3] or ""
    return ("", None) if what == "class" and re.search(r"[( ]_", signature) else None
