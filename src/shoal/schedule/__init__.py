"""Graph to plan: what is inlined, what is held in scratch and what is stored."""
