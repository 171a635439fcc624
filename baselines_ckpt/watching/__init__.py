"""What a running program shows of itself. Nothing here knows an algorithm or a file."""
