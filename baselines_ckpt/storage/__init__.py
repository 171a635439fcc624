"""Every access to files: ``files`` reads and lists them, and ``atomic`` writes them. Nothing here knows a format.

Both take a local path or a URL, and hand a URL on to ``remote``. ``background`` runs saves on a thread.
"""
