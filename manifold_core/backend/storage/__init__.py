"""Where uploads, saved analyses and cached results are kept."""
