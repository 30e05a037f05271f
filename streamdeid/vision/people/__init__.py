"""Find people, their heads, and number plates."""
