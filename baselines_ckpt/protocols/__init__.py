"""The little that we touch of each optional library, so that mypy can check it without that library."""
