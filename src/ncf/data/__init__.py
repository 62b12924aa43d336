"""From a source of interactions to a leave-one-out split."""
