"""Recording what commands do to a workspace, and taking changes back without destroying anything."""
