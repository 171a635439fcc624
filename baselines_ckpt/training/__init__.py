"""When a run saves, what it keeps and where it resumes."""
