"""What the Geodesics page shows."""
