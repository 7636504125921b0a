"""Running a model tells nobody about it."""

import subprocess
import sys


def test_loading_the_runtime_does_not_start_its_telemetry(tmp_path):
    """With telemetry on, the import writes a device id and a queue of events into the home folder.

    The environment is bare, since a variable such as CI could turn telemetry off by itself.
    """
    program = [sys.executable, "-B", "-c", "import daicho.models.onnx.transformer"]
    subprocess.run(program, env={"HOME": str(tmp_path)}, check=True)
    assert list(tmp_path.iterdir()) == []
