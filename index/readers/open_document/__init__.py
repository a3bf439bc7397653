"""Readers for the OpenDocument formats, which LibreOffice saves."""
