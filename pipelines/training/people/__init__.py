"""Train the embedded detector of people, heads and number plates."""
