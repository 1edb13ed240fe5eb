"""What follows from a metric: means, principal geodesics, clusters and sampling error."""
