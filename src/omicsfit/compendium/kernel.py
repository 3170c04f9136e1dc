"""One papermill run, in a kernel that can be watched and stopped from another thread."""

import asyncio
import json
import logging
import os
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import ensure_event_loop
from nbformat import NotebookNode

from omicsfit.compendium.saving import RESULTS_VARIABLE
from omicsfit.core.places import cache_root
from omicsfit.core.progress import RELAY_VARIABLE

_LONGEST_SOCKET_FOLDER = 90  # A socket's whole path may have about 104 bytes.
# joblib replaces a worker whose memory has grown, and loses no case. That must not fail a build.
_WORKER_REPLACED = "ignore:A worker stopped while some jobs were given to the executor"

# What papermill would print, it also raises.
logging.getLogger("papermill").addHandler(logging.NullHandler())


class KernelRun:
    """Executes one notebook, keeping its working files in the empty folder ``scratch``.

    The files that the notebook saves go to ``results``, or else to ``scratch`` too.
    """

    def __init__(self, scratch: Path, results: Path | None = None) -> None:
        self._scratch = scratch
        self._results = results or scratch / "results"
        self.log = scratch / "log"  # the kernel's own chatter, of use only if it dies
        self._relay = scratch / "progress"
        self._relay.touch()
        self._bytes_read = 0
        self._manager: AsyncKernelManager | None = None

    def execute(
        self, notebook: NotebookNode, parameters: dict[str, Any], folder: Path
    ) -> NotebookNode:
        """The notebook, executed in ``folder``. Raises papermill's errors."""
        run = self
        # Threads in BLAS would fight the studies' workers, and change the order of sums.
        one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
        places = {
            RELAY_VARIABLE: self._relay,
            RESULTS_VARIABLE: self._results,
            # So that a user's start-up files change no page, and nothing is written beside them.
            "IPYTHONDIR": self._scratch / "ipython",
            "MPLCONFIGDIR": cache_root() / "matplotlib",
        }
        environment = os.environ | one_thread | {name: str(at) for name, at in places.items()}
        filters = [os.environ.get("PYTHONWARNINGS"), _WORKER_REPLACED]
        environment["PYTHONWARNINGS"] = ",".join(filter(None, filters))

        class Manager(AsyncKernelManager):
            async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
                run._manager = self
                # With no folders to search, "python3" is this interpreter and not a user's kernel.
                self.kernel_spec_manager = KernelSpecManager(kernel_dirs=[])
                if sys.platform != "win32" and len(str(run._scratch)) < _LONGEST_SOCKET_FOLDER:
                    self.transport, self.ip = "ipc", str(run._scratch / "k")
                options |= {"env": environment, "cwd": str(folder)}
                with run.log.open("wb") as log:
                    await super().start_kernel(**options | {"stdout": log, "stderr": log})

        source = self._scratch / "source.ipynb"
        nbformat.write(notebook, source)
        # Jupyter would make an event loop for this thread, and leave it open.
        with closing(ensure_event_loop(prefer_selector_loop=True)):
            return papermill.execute_notebook(
                source,
                None,
                parameters,
                progress_bar=False,
                start_timeout=300,
                kernel_manager_class=Manager,
                record_timing=False,
            )

    def progress(self) -> list[tuple[str, int, int]]:
        """What studies reported since the last call: a name, the cases done and their total."""
        with self._relay.open("rb") as file:
            file.seek(self._bytes_read)
            whole_lines = [line for line in file if line.endswith(b"\n")]
        self._bytes_read += sum(map(len, whole_lines))
        return [json.loads(line) for line in whole_lines]

    def stop(self) -> None:
        """End the kernel and its workers, so that ``execute`` fails soon."""
        if self._manager and self._manager.provisioner:
            asyncio.run(self._manager.provisioner.terminate())
