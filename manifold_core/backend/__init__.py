"""Stored data sets, cached results and the jobs that compute them: what the pages call."""
