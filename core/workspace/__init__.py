"""A folder that a model may work in, and the policy that guards it."""
