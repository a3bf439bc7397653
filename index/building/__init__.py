"""The second half of an ingestion: chunk and embed the documents of a plan, and store them.

`writer.py` runs it, and the other modules make what it stores.
"""
