"""`make bench`: speed against the scripted model, as ratios within one run."""
