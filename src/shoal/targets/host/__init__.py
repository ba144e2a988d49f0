"""What targets that run in this process share: its memory, its limits and its libraries."""
