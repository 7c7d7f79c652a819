class SetupProblem(Exception):
    """Something that the operator has to mend. The message is one sentence that says what and how."""
