"""The dialogs in which the user answers the model: a question, and the end of a plan."""
