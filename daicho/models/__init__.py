"""Clients of embedders, rerankers and LLMs."""

import os

# Otherwise importing ONNX Runtime stores an id for this machine, and starts to report its use to Microsoft.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
