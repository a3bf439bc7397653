"""Embedders and cross-encoders, run as int8 ONNX where that agrees with the original."""
