"""The kernel IR: its builder, checker and printer, and the math functions written in it."""
