"""Read files as LangChain Documents. Each format has a module here, and a row in `formats.FORMATS`."""
