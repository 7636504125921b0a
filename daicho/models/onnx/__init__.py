"""Transformers that run on the CPU through ONNX Runtime, with no torch."""
