"""Every access to files: ``files`` reads and lists them, and ``atomic`` writes them. Nothing here knows a format."""
