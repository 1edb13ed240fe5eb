"""What the Likelihood and Density pages show."""
