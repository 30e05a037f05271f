"""Find faces in one picture."""
