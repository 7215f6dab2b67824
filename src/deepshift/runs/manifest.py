"""run.json, which says what wrote a run folder and which files belong to the run."""

import json
from pathlib import Path
from typing import Any

from deepshift.errors import UserError
from deepshift.runs.formats import check_format

MANIFEST = "run.json"


def read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = dict(json.loads((folder / MANIFEST).read_text(encoding="utf-8")))
        manifest["files"] = [str(name) for name in manifest.get("files", [])]
    except (OSError, ValueError, TypeError) as error:
        raise UserError(
            f"{folder} is not a finished run: it has no readable {MANIFEST}."
        ) from error
    check_format(manifest.get("format"), folder)
    return manifest
