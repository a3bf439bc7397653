"""Embedders and cross-encoders, run as int8 ONNX where that agrees with the original model.

`embeddings`, `reranker` and `colbert` are what the rest of Lastro uses. Each gets its `Network` from
`loading`, which opens the model's export (`int8`, made once by `export`) or else the model itself
(`original`). `providers` opens embedders that run elsewhere.
"""
