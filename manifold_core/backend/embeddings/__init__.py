"""What the Embedding page shows."""
