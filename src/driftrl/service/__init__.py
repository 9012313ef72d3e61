"""The HTTP face of a Controller. Only `journal` and `export` work without the extra `serve`."""
