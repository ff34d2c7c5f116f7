"""Whether a selection helped: the protocol, the learner and the statistics."""
