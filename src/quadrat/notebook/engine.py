"""A papermill engine that fills the fields in Markdown cells as it runs the code cells.

Importing papermill loads this module, so nothing else may import it first.
"""

import ast
import os
import re
from tempfile import TemporaryDirectory
from typing import Any
from zlib import crc32

from nbclient.util import run_sync
from papermill.clientwrap import PapermillNotebookClient
from papermill.engines import Engine
from papermill.log import logger
from traitlets.config import Config

from quadrat.notebook import fields

_RENDER = "__import__('quadrat.notebook.fields', fromlist=['render']).render(({}), {!r})"


class _Client(PapermillNotebookClient):
    def execute_cell(self, cell: Any, cell_index: int, **options: Any) -> Any:
        if cell.cell_type == "markdown":
            try:
                self._fill(cell, cell_index)
            except ValueError as error:
                raise fields.FieldError(cell_index, str(error)) from None
            return cell
        super().execute_cell(cell, cell_index, **options)
        cell.outputs = [out for out in cell.get("outputs", []) if not _is_progress_bar(out)]
        return cell

    def _fill(self, cell: Any, index: int) -> None:
        kept = cell.metadata.pop("quadrat", None)
        template = cell.source
        if kept and kept["filled"] == crc32(cell.source.encode()):
            template = kept["template"]
        elif kept:
            logger.warning(f"Cell {index + 1} was edited, so its old numbers are not refreshed.")
        if found := fields.find(template):
            cell.source = fields.fill(template, self._evaluate(found))
            cell.metadata["quadrat"] = {"template": template, "filled": crc32(cell.source.encode())}

    def _evaluate(self, found: list[fields.Field]) -> list[str]:
        asked = {str(i): _RENDER.format(*field) for i, field in enumerate(found)}
        request = self.kc.execute("", silent=True, user_expressions=asked)
        answers = self.wait_for_reply(request)["content"]["user_expressions"]
        texts = []
        for key, field in zip(asked, found, strict=True):
            answer = answers[key]
            if answer["status"] != "ok":
                cause = f"{answer['ename']}: {answer['evalue']}"
                raise ValueError(f"The field {{{{ {field.expression} }}}} failed. {cause}")
            texts.append(ast.literal_eval(answer["data"]["text/plain"]))
        return texts

    def wait_for_reply(self, request: str) -> Any:
        """Wait for the kernel to fall idle too: shut down any sooner, it prints an error."""
        reply = super().wait_for_reply(request)
        while True:
            message = run_sync(self.kc.iopub_channel.get_msg)(timeout=60)
            state = message["content"].get("execution_state")
            if state == "idle" and message["parent_header"].get("msg_id") == request:
                return reply


def _is_progress_bar(output: Any) -> bool:
    return output.get("name") == "stderr" and bool(re.fullmatch(r"[^\n]*\r[^\n]*", output.text))


class QuadratEngine(Engine):
    """Chosen by ``papermill --engine quadrat``.

    Each filled cell keeps its template in its metadata, so the output can be run again.
    """

    @classmethod
    def execute_notebook(
        cls, nb: Any, kernel_name: str, output_path: str | None = None, **options: Any
    ) -> Any:
        """Run every cell or raise. Papermill then saves a finished run, and no other.

        Its usual saves along the way would put new parameters above the last run's numbers.
        """
        from papermill.execute import raise_for_execution_errors  # that module loads this one

        notebook = super().execute_notebook(nb, kernel_name, output_path=None, **options)
        raise_for_execution_errors(notebook, None)
        if any(cell.metadata.papermill["exception"] for cell in notebook.cells):
            raise RuntimeError("A cell ended the run early, so nothing was saved.")
        return notebook

    @classmethod
    def execute_managed_notebook(
        cls,
        nb_man: Any,
        kernel_name: str,
        input_path: str | None = None,
        start_timeout: int = 60,
        execution_timeout: int | None = None,
        **options: Any,
    ) -> Any:
        with TemporaryDirectory() as private:
            # Sockets in a private folder keep the kernel off the network. Windows has none.
            sockets = {"transport": "ipc", "ip": f"{private}/kernel"} if os.name == "posix" else {}
            client = _Client(
                nb_man,
                config=Config({"KernelManager": sockets}),
                kernel_name=kernel_name,
                startup_timeout=start_timeout,
                timeout=execution_timeout,
                log=logger,
                record_timing=False,
                coalesce_streams=True,
                **options,
            )
            return client.execute()
