"""Learning a scorecard: a few terms whose points add up."""
