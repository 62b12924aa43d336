"""Leave-one-out evaluation: one outcome for each held-out row, and metrics with intervals from those."""
