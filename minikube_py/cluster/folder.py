"""Where a cluster keeps its files."""

import os
from pathlib import Path
from typing import Self


class Folder:
    """The folder may hold the user's files too, so all but the kubeconfig goes in one subfolder."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.kubeconfig = path / "kubeconfig"

    @classmethod
    def resolve(cls, option: str | os.PathLike[str] | None = None) -> Self:
        """The folder that `--dir` names, else `MKP_DIR`, else the user's data folder."""
        if not (chosen := option or os.environ.get("MKP_DIR")):
            import platformdirs

            chosen = platformdirs.user_data_dir("mkp")
        return cls(Path(os.path.abspath(os.path.expanduser(chosen))))
