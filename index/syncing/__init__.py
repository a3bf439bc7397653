"""The first half of an ingestion: work out what is new, changed, moved or gone.

Each module here adds to one `Plan`, and `building/writer.py` then applies it. A dry run stops in between.
"""
